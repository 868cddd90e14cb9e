"""Seeded, quick properties of the readers, the tokenizer, the kernels, and saving."""

import csv
import gzip
import io
import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import mudsem_torch as ms
from mudsem_torch.cli.output import write_table
from mudsem_torch.counts import as_counts
from mudsem_torch.data.text import STOP_WORDS, tag_key, terms_of
from mudsem_torch.kernels import expected_counts
from tests.oracles import catalogue_of, contents, distributions, em_statistics

# Awkward characters, between two letters so that there is nothing to trim.
IDS = st.text("0e5 ,;|\t\"'=#\\é歌", max_size=5).map("x{}y".format)
ROWS = st.lists(
    st.tuples(IDS, st.sampled_from(["NA", "007", "r&b", "a, b", '12"', "é", "歌"]), st.integers(1, 999)),
    min_size=1,
    max_size=12,
)
MATRICES = arrays(
    np.float32,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([0, 0, 1, 3, 0.5, 1000]),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def added_up(rows):
    tagged = defaultdict(Counter)
    for track, tag, count in rows:
        tagged[track][tag] += count
    return tagged


@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    packed=st.booleans(),
)
def test_what_pythons_csv_writes_is_read_back(folder, rows, separator, ending, encoding, quoting, packed):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
        [("track", "tag", "count"), *rows]
    )
    path, data = folder / f"tags.csv{'.gz' * packed}", text.getvalue().encode(encoding)
    path.write_bytes(gzip.compress(data) if packed else data)
    assert contents(ms.read_catalogue(tags=path)) == added_up(rows)


@given(rows=ROWS, suffix=st.sampled_from(["csv", "tsv", "json", "jsonl", "parquet"]))
def test_what_we_write_is_read_back(folder, rows, suffix):
    import pyarrow as pa

    rows = [(f"={track}", tag, count) for track, tag, count in rows]
    write_table(
        pa.table(list(zip(*rows, strict=True)), ["track", "tag", "count"]), out=folder / f"ours.{suffix}"
    )
    assert contents(ms.read_catalogue(tags=folder / f"ours.{suffix}")) == added_up(rows)


@settings(max_examples=200)
@given(
    start=st.sampled_from(
        [b"", b"track,tag,count\n", b"track;tags\n", b'{"track": "a", "tags": ', b"PK\3\4", b"\xff\xfe"]
    ),
    rest=st.binary(max_size=30) | st.text('ab1,;.-"[]{}:\\\n\r\0', max_size=30).map(str.encode),
    suffix=st.sampled_from(["csv", "csv", "jsonl", "csv.gz", "xlsx", "parquet"]),
    kind=st.sampled_from(["tags", "features"]),
)
def test_any_bytes_give_a_catalogue_or_a_message_that_names_the_file(folder, start, rest, suffix, kind):
    (path := folder / f"any.{suffix}").write_bytes(start + rest)
    try:
        assert len(ms.read_catalogue(**{kind: path})) > 0
    except ms.MudsemError as error:
        assert path.name in str(error)


@given(st.text("aeoéöçB -_'", max_size=20))
def test_case_accents_and_spacing_change_no_key(text):
    bare = text.translate(str.maketrans("éöç", "eoc"))
    forms = text.upper(), unicodedata.normalize("NFD", text), bare, f" {text.replace(' ', '  ')}\u00a0"
    assert {tag_key(form) for form in forms} == {tag_key(text)}


@given(st.text("abit 12,/(.", max_size=30))
def test_plain_words_are_those_that_a_regular_expression_finds(text):
    assert terms_of(tag_key(text), "words") == list(
        dict.fromkeys(word for word in re.findall(r"\w+", text) if word not in STOP_WORDS)
    )


@pytest.mark.parametrize("backend", ["torch", "numba"])
@given(dense=MATRICES, k=st.integers(1, 32))
def test_the_kernels_equal_dense_em_and_lose_no_count(backend, dense, k):
    tracks, words = distributions((len(dense), k), 1, seed=1), distributions((dense.shape[1], k), 0, seed=2)
    factors = (torch.tensor(part, dtype=torch.float32) for part in (tracks, words))
    expected, _ = expected_counts(as_counts(dense), *factors, backend=backend)
    np.testing.assert_allclose(expected, em_statistics(dense, tracks, words)[0], rtol=1e-4)
    np.testing.assert_allclose(expected.sum(1), dense.sum(1), rtol=1e-4)


@settings(max_examples=30)
@given(
    rows=ROWS, model=st.sampled_from(["vector_space", "lsa", "nmf", "aspect", "blend"]), k=st.integers(1, 4)
)
def test_a_library_comes_back_from_disk_as_it_was(folder, rows, model, k):
    library = ms.train(catalogue_of(added_up(rows)), model, k=k, device="cpu")
    library.save(folder / "run", replace=True)
    loaded = ms.load(folder / "run")
    assert contents(loaded.index.catalogue) == added_up(rows)
    assert loaded.search(rows[0][1]) == library.search(rows[0][1]) != []
    assert (loaded.similar_many(), loaded.export()) == (library.similar_many(), library.export())
