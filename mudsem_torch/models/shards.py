"""One rank's tracks, laid out for EM in runs that fit in cache, and kept on the device or on disk."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from mudsem_torch.counts import Counts, even_runs
from mudsem_torch.files import cache_folder
from mudsem_torch.kernels import shard_size
from mudsem_torch.memory import require
from mudsem_torch.models.em import Shard
from mudsem_torch.workspace import Workspace

log = logging.getLogger(__name__)


class Shards:
    """Iterating brings each shard to the device, and keeps what is done to its P(z|t).

    Plain EM lets a word vote for the aspect that then explains it, so aspects shrink towards single words and
    predict unseen tags badly. Cross-fitting makes two rows of each track. Each fits its P(z|t) to one half of
    the words and explains the other half, so aspects learn which words go together.

    Args:
        counts: all ranks' tracks, anywhere. `read` gives a run of them as they are to be fitted, on `device`.
        keys: for `toss`, to cross-fit.
    """

    def __init__(
        self,
        counts: Counts,
        read: Callable[[slice], Counts],
        k: int,
        device: torch.device,
        workspace: Workspace,
        keys: Sequence[Tensor] | None = None,
    ) -> None:
        own, copies = workspace.share(counts.offsets), 2 if keys else 1
        runs = list(even_runs(own, shard_size(k, device, by_word=True) // copies))
        nnz = int(counts.offsets[own.stop] - counts.offsets[own.start])
        rows = copies * (own.stop - own.start)
        self.device = device
        self.streamed = _must_stream(
            16 * nnz + (4 * k + 8) * rows + 8 * counts.width * len(runs), k, counts.width, device, workspace
        )
        self.total = torch.zeros((), dtype=torch.float64, device=device)  # of all ranks' counts
        self._runs = []
        for tracks in runs:
            by_track = read(tracks)
            by_word = by_track.transposed()
            self.total += by_track.values.sum(dtype=torch.float64)
            if keys:
                halves = 2 * by_word.columns + toss(by_word, keys[1], keys[0][tracks].to(device))
                by_word = replace(by_word, columns=halves ^ 1, width=2 * by_word.width)
                by_track = replace(by_word, columns=halves).transposed()
            if self.streamed:
                by_track, by_word = _on_disk(by_track), _on_disk(by_word)
            self._runs.append((tracks, by_track, by_word))
        workspace.add_up(self.total)
        self._sizes = [len(by_track) for _, by_track, _ in self._runs]
        if self.streamed and rows:
            uniform = (torch.full((size, k), 1 / k, device="cpu") for size in self._sizes)
            self.aspects = _mapped(uniform).view(torch.float32).view(rows, k)
        else:
            self.aspects = torch.full((rows, k), 1 / k, device=device)

    def __iter__(self) -> Iterator[Shard]:
        for (tracks, by_track, by_word), kept in zip(
            self._runs, self.aspects.split(self._sizes), strict=True
        ):
            shard = Shard(tracks, by_track.to(self.device), by_word.to(self.device), kept.to(self.device))
            yield shard
            kept.copy_(shard.aspects)


def toss(counts: Counts, row_keys: Tensor, column_keys: Tensor) -> Tensor:
    """A fair coin for each non-zero: a hash of its row's and column's random keys, however it is sharded."""
    return counts.spread(row_keys) * column_keys.index_select(0, counts.columns) < 0


def random_keys(shape: tuple[int, int], generator: torch.Generator, device: torch.device) -> list[Tensor]:
    """Odd 32-bit keys for `toss`: the tracks', which stay on the CPU, and the words'."""
    tracks, words = (
        torch.randint(-(2**31), 2**31, (size,), generator=generator, dtype=torch.int32, device="cpu") | 1
        for size in shape
    )
    return [tracks, words.to(device)]


def _must_stream(size: int, k: int, words: int, device: torch.device, workspace: Workspace) -> bool:
    """A pass also holds P(w|z) four times over, and one shard's workings."""
    working = 16 * k * words + min(size, 40 * k * shard_size(k, device, by_word=True))
    free, what = workspace.free_bytes(device), f"EM on {device}"
    if workspace.stream is False:
        require(size + working, free, what, "Set stream=true, or share the tracks out with trainer.devices")
    if not (workspace.stream or size + working > free):
        return False
    (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
    require(
        size, shutil.disk_usage(folder).free, f"streaming from {folder}", "Set MUDSEM_CACHE to a larger disk"
    )
    log.info("Streaming %.2f GB of counts and factors from %s", size / 1e9, folder)
    return True


def _on_disk(counts: Counts) -> Counts:
    parts = counts.offsets, counts.columns, counts.values
    offsets, columns, values = (
        piece.view(part.dtype)
        for piece, part in zip(_mapped(parts).split([part.nbytes for part in parts]), parts, strict=True)
    )
    return Counts(offsets, columns, values, counts.width)


def _mapped(parts: Iterable[Tensor]) -> Tensor:
    """Their bytes, end to end. The file has no name once it is mapped, so nothing is left behind."""
    with tempfile.NamedTemporaryFile(dir=cache_folder()) as file:
        file.writelines(part.cpu().numpy().data for part in parts)
        file.flush()
        return torch.from_file(file.name, shared=True, size=file.tell(), dtype=torch.uint8, device="cpu")
