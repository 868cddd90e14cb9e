"""Weights, an index or a catalogue as files: safetensors, JSON and Parquet, and no pickle."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors.torch import load_file, save_file
from scipy import sparse
from torch import nn

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.measures import Measures
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.files import write_json
from mudsem_torch.library.index import Index, Postings
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import Vectors
from mudsem_torch.models.part import assemble, describe

_CSR, _POSTINGS = ("offsets", "columns", "values"), ("offsets", "rows", "strengths")


def write_weights(folder: Path, weights: Weights) -> None:
    vocabulary = {field.name: getattr(weights.vocabulary, field.name) for field in fields(Vocabulary)}
    parts = {name: part for name in ("model", "codebook") if (part := getattr(weights, name)) is not None}
    write_json(folder / "settings.json", weights.settings)
    write_json(folder / "vocabulary.json", vocabulary, indent=None)
    write_json(folder / "parts.json", {name: describe(part) for name, part in parts.items()}, indent=None)
    _write_tensors(folder / "training.safetensors", {"learnt_from": weights.learnt_from})
    _write_tensors(folder / "model.safetensors", nn.ModuleDict(parts).state_dict())


def read_weights(folder: Path, device: torch.device) -> Weights:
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


def map_catalogue(folder: Path) -> Catalogue:
    return _map_catalogue(folder)[0]


def _map_arrays(folder: Path) -> dict[str, Any]:
    """They are mapped, not read, so processes share them."""
    return {name: tensor.numpy() for name, tensor in load_file(folder / "index.safetensors").items()}


def _map_catalogue(folder: Path) -> tuple[Catalogue, dict[str, Any], dict[str, Any]]:
    """With all the arrays and names."""
    arrays = _map_arrays(folder)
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


def write_listing(
    folder: Path, catalogue: Catalogue, parts: np.ndarray, postings: Postings, edited: bool
) -> None:
    """All of an index but its vectors."""
    tensors = {"parts": parts} | {f"postings.{name}": getattr(postings, name) for name in _POSTINGS}
    write_catalogue(folder, catalogue, tensors, edited=edited, terms=postings.terms)


def map_postings(folder: Path, terms: list[str]) -> Postings:
    return _postings(terms, _map_arrays(folder))


def _postings(terms: list[str], arrays: dict[str, Any]) -> Postings:
    return Postings(terms, *(arrays[f"postings.{name}"] for name in _POSTINGS))


def write_vectors(folder: Path, vectors: Vectors) -> None:
    sparse_parts = isinstance(vectors, Counts) and {name: getattr(vectors, name) for name in (*_CSR, "width")}
    _write_tensors(folder / "vectors.safetensors", sparse_parts or {"vectors": vectors})


def read_index(folder: Path, device: torch.device) -> Index:
    catalogue, arrays, names = _map_catalogue(folder)
    stored = load_file(folder / "vectors.safetensors")
    vectors = stored["vectors"] if "vectors" in stored else Counts(width=int(stored.pop("width")), **stored)
    if len(vectors) != len(catalogue):
        raise ValueError(f"{len(vectors):,} vectors for {len(catalogue):,} tracks")
    postings = _postings(names["terms"], arrays)
    return Index(catalogue, arrays["parts"], vectors.to(device), postings, names["edited"])


def _write_tensors(path: Path, tensors: dict[str, Any]) -> None:
    path.touch()
    usual = path.stat().st_mode
    save_file(
        {name: torch.as_tensor(value, device="cpu").contiguous() for name, value in tensors.items()}, path
    )
    path.chmod(usual)  # safetensors lets only the owner read it
