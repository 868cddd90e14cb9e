"""The `model/` folder: its generations, its manifest and its lock. See docs/format.md."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from safetensors import SafetensorError

from mudsem_torch.errors import MudsemError, some
from mudsem_torch.files import checksum, flush, remove_drafts, write_json
from mudsem_torch.library.contents import (
    read_index,
    read_weights,
    write_listing,
    write_vectors,
    write_weights,
)
from mudsem_torch.library.index import Index
from mudsem_torch.library.weights import Weights

FORMAT = 1
MANIFEST, LOCK = "manifest.json", ".lock"


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Be the one writer of a `model/` folder. A second waits."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        foreign = [path.name for path in folder.iterdir() if not _is_ours(path)]
        if foreign and not (folder / MANIFEST).exists():
            raise MudsemError(f"{folder} holds other files: {some(foreign)}. Save to another folder")
        with FileLock(folder / LOCK):
            yield
    except (OSError, SafetensorError) as error:
        raise MudsemError(f"the model cannot be saved in {folder}: {error}") from None


def write(folder: Path, weights: Weights | None, index: Index, listed: Path | None = None) -> None:
    """Write a new generation beside the current one, and then switch the manifest to it.

    With no `weights`, the current ones stay. The files in `listed`, if given, are the index's
    listing, and are moved in. The caller is `writing`.
    """
    number = 1 + max((int(path.name.rpartition("-")[2]) for path in _generations(folder)), default=0)
    manifest = {"format": FORMAT, "weights": f"weights-{number}", "index": f"index-{number}"}
    checksums = {}
    if not weights:
        manifest["weights"], checksums = (current := _manifest(folder))["weights"], current["checksums"]
        checksums = {name: value for name, value in checksums.items() if name.startswith("weights-")}
    with ExitStack() as drafts:
        if weights:
            write_weights(drafts.enter_context(_generation(folder / f"weights-{number}")), weights)
        draft = drafts.enter_context(_generation(folder / f"index-{number}"))
        if listed:
            for path in list(listed.iterdir()):
                shutil.move(path, draft)
        else:
            write_listing(draft, index.catalogue, index.parts, index.postings, index.edited)
        write_vectors(draft, index.vectors)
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
            weights = read_weights(part, device)
        with _reading(folder / manifest["index"]) as part:
            return weights, read_index(part, device)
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
    raise MudsemError(f"{run} holds no model: there is no model/{MANIFEST}{advice}")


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
    return path.name.startswith(".") or path in _generations(path.parent)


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
