"""The `model/` folder: safetensors, JSON and Parquet, and no pickle. See docs/format.md."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from scipy import sparse
from torch import nn

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.measures import Measures
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError, some
from mudsem_torch.files import checksum, flush, remove_drafts, write_json
from mudsem_torch.library.index import Index, Postings
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.part import assemble, describe

FORMAT = 1
MANIFEST, LOCK = "manifest.json", ".lock"
_CSR, _POSTINGS = ("offsets", "columns", "values"), ("offsets", "rows", "strengths")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Be the one writer of a `model/` folder. A second waits."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if foreign := [path.name for path in folder.iterdir() if not _is_ours(path)]:
            raise MudsemError(f"{folder} holds other files: {some(foreign)}. Save to another folder")
        with FileLock(folder / LOCK):
            yield
    except (OSError, SafetensorError) as error:
        raise MudsemError(f"the model cannot be saved in {folder}: {error}") from None


def write(folder: Path, weights: Weights | None, index: Index) -> None:
    """Write a new generation beside the current one, and then switch the manifest to it.

    With no `weights`, the current ones stay. The caller is `writing`.
    """
    number = 1 + max((int(path.name.rpartition("-")[2]) for path in _generations(folder)), default=0)
    manifest = {"format": FORMAT, "weights": f"weights-{number}", "index": f"index-{number}"}
    checksums = {}
    if not weights:
        manifest["weights"], checksums = (current := _manifest(folder))["weights"], current["checksums"]
        checksums = {name: value for name, value in checksums.items() if name.startswith("weights-")}
    with ExitStack() as drafts:
        if weights:
            _write_weights(drafts.enter_context(_generation(folder / f"weights-{number}")), weights)
        _write_index(drafts.enter_context(_generation(folder / f"index-{number}")), index)
        for path in folder.glob(f"*-{number}/*"):
            flush(path)
            checksums[path.relative_to(folder).as_posix()] = checksum(path)
    write_json(folder / MANIFEST, manifest | {"checksums": checksums})
    remove_drafts(folder)
    for path in _generations(folder):
        if path.name not in manifest.values():
            shutil.rmtree(path, ignore_errors=True)


def read(run: Path, device: torch.device) -> tuple[Weights, Index]:
    """Read a run folder, or its `model/`. No lock is taken, so a read-only folder will do."""
    folder = find_model(run)
    manifest = _manifest(folder)
    try:
        for path in (path for part in ("weights", "index") for path in (folder / manifest[part]).glob("*")):
            with _reading(path):
                expected = manifest["checksums"].get(path.relative_to(folder).as_posix())
                if expected and checksum(path) != expected:
                    raise MudsemError(f"{path} is damaged: it is not what was saved")
        with _reading(folder / manifest["weights"]) as part:
            weights = _read_weights(part, device)
        with _reading(folder / manifest["index"]) as part:
            return weights, _read_index(part, device)
    except MudsemError:
        if _manifest(folder) == manifest:
            raise
        return read(run, device)  # a writer replaced this generation while we read it


def find_model(run: Path) -> Path:
    for folder in (run / "model", run):
        if (folder / MANIFEST).is_file():
            return folder
    if not run.is_dir():
        raise MudsemError(f"there is no run folder {run}")
    if jobs := sorted(str(path.parent.parent) for path in run.glob(f"*/model/{MANIFEST}")):
        raise MudsemError(f"{run} holds several runs. Name one: {some(jobs)}")
    advice = (
        f". Its training has not finished: continue it with resume={run}" * (run / "config.yaml").exists()
    )
    raise MudsemError(f"{run} holds no model{advice}")


def _manifest(folder: Path) -> dict[str, Any]:
    with _reading(folder / MANIFEST) as path:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise MudsemError(
                f"{folder} has format {manifest['format']}, but this version reads up to {FORMAT}. "
                "Upgrade mudsem_torch"
            )
        names = {part: Path(manifest[part]).name for part in ("weights", "index")}
        return names | {"checksums": dict(manifest.get("checksums", {}))}


def _generations(folder: Path) -> list[Path]:
    found = (path for part in ("weights", "index") for path in folder.glob(f"{part}-*"))
    return [path for path in found if path.name.partition("-")[2].isdecimal()]


def _is_ours(path: Path) -> bool:
    return path.name == MANIFEST or path.name.startswith(".") or path in _generations(path.parent)


@contextmanager
def _generation(folder: Path) -> Iterator[Path]:
    folder.mkdir()
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except MudsemError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        SafetensorError,
    ) as error:
        raise MudsemError(f"{path} is damaged: {type(error).__name__}: {error}") from None


def _write_weights(folder: Path, weights: Weights) -> None:
    vocabulary = {field.name: getattr(weights.vocabulary, field.name) for field in fields(Vocabulary)}
    parts = {name: part for name in ("model", "codebook") if (part := getattr(weights, name)) is not None}
    write_json(folder / "settings.json", weights.settings)
    write_json(folder / "vocabulary.json", vocabulary, indent=None)
    write_json(folder / "parts.json", {name: describe(part) for name, part in parts.items()}, indent=None)
    _write_tensors(folder / "training.safetensors", {"learnt_from": weights.learnt_from})
    _write_tensors(folder / "model.safetensors", nn.ModuleDict(parts).state_dict())


def _read_weights(folder: Path, device: torch.device) -> Weights:
    settings, vocabulary, described = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("settings", "vocabulary", "parts")
    )
    parts = {name: assemble(description) for name, description in described.items()}
    nn.ModuleDict(parts).load_state_dict(load_file(folder / "model.safetensors"))
    learnt_from = load_file(folder / "training.safetensors")["learnt_from"].numpy()
    return Weights(
        settings,
        Vocabulary(**vocabulary),
        learnt_from=learnt_from,
        **{name: part.to(device) for name, part in parts.items()},
    )


def write_catalogue(
    folder: Path, catalogue: Catalogue, tensors: dict[str, Any] | None = None, **names: Any
) -> None:
    """An index adds its own `tensors` and `names`."""
    counts = catalogue.counts.indptr, catalogue.counts.indices, catalogue.counts.data
    tensors = (tensors or {}) | {f"counts.{name}": part for name, part in zip(_CSR, counts, strict=True)}
    for name, measures in catalogue.measures.items():
        tensors |= {f"{name}.offsets": measures.offsets.copy(), f"{name}.values": measures.values}
    _write_tensors(folder / "index.safetensors", tensors)
    pq.write_table(catalogue.tracks, folder / "tracks.parquet")
    names |= {"generated": catalogue.generated, "tags": catalogue.tags}
    names["measures"] = {name: measures.names for name, measures in catalogue.measures.items()}
    write_json(folder / "names.json", names, indent=None)


def read_catalogue(folder: Path) -> Catalogue:
    return _read_catalogue(folder)[0]


def _read_catalogue(folder: Path) -> tuple[Catalogue, dict[str, Any], dict[str, Any]]:
    """With all the arrays and names. Tensors are mapped, not read, so processes share them."""
    arrays = {name: tensor.numpy() for name, tensor in load_file(folder / "index.safetensors").items()}
    names = json.loads((folder / "names.json").read_bytes())
    with pa.OSFile(str(folder / "tracks.parquet")) as file:
        tracks = pq.ParquetFile(file).read().combine_chunks()
    offsets, columns, values = (arrays[f"counts.{name}"] for name in _CSR)
    counts = sparse.csr_array((values, columns, offsets), (tracks.num_rows, len(names["tags"])))
    measures = {
        name: Measures(columns, arrays[f"{name}.offsets"], arrays[f"{name}.values"])
        for name, columns in names["measures"].items()
    }
    return Catalogue(tracks, names["tags"], counts, names["generated"], measures), arrays, names


def _write_index(folder: Path, index: Index) -> None:
    postings, vectors = index.postings, index.vectors
    tensors = {"parts": index.parts} | {f"postings.{name}": getattr(postings, name) for name in _POSTINGS}
    write_catalogue(folder, index.catalogue, tensors, edited=index.edited, terms=postings.terms)
    sparse_parts = isinstance(vectors, Counts) and {name: getattr(vectors, name) for name in (*_CSR, "width")}
    _write_tensors(folder / "vectors.safetensors", sparse_parts or {"vectors": vectors})


def _read_index(folder: Path, device: torch.device) -> Index:
    catalogue, arrays, names = _read_catalogue(folder)
    stored = load_file(folder / "vectors.safetensors")
    vectors = stored["vectors"] if "vectors" in stored else Counts(width=int(stored.pop("width")), **stored)
    if len(vectors) != len(catalogue):
        raise ValueError(f"{len(vectors):,} vectors for {len(catalogue):,} tracks")
    postings = Postings(names["terms"], *(arrays[f"postings.{name}"] for name in _POSTINGS))
    return Index(catalogue, arrays["parts"], vectors.to(device), postings, names["edited"])


def _write_tensors(path: Path, tensors: dict[str, Any]) -> None:
    path.touch()
    usual = path.stat().st_mode
    save_file(
        {name: torch.as_tensor(value, device="cpu").contiguous() for name, value in tensors.items()}, path
    )
    path.chmod(usual)  # safetensors lets only the owner read it
