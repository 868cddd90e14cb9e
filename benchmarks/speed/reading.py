"""Reading and tokenising, beside pandas and scikit-learn, on generated tables."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import mudsem_torch as ms
from benchmarks.speed import Row, scratch, seconds, tables_of
from mudsem_torch.data.building import Taggings, build_catalogue


def tables() -> Iterator[Row]:
    """The peer reads ids and tags as text and builds the same matrix, with no cleaning or checks."""
    import pandas as pd

    text = {"dtype": {"track": str, "tag": str}}
    forms: dict[str, tuple[int, Callable, Callable]] = {
        "csv": (10**7, partial(pd.DataFrame.to_csv, index=False), partial(pd.read_csv, **text)),
        "csv.gz": (10**6, partial(pd.DataFrame.to_csv, index=False), partial(pd.read_csv, **text)),
        "parquet": (10**7, pd.DataFrame.to_parquet, pd.read_parquet),
        "jsonl": (
            10**6,
            partial(pd.DataFrame.to_json, orient="records", lines=True),
            partial(pd.read_json, lines=True, **text),
        ),
        "xlsx": (10**5, partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, **text)),
    }

    def with_pandas(read: Callable, path: Path) -> sparse.csr_array:
        frame = read(path)
        places = tuple(pd.factorize(frame[name], sort=True)[0] for name in ("track", "tag"))
        return sparse.csr_array((frame["count"].to_numpy(np.float32), places))

    whole = pd.read_csv(tables_of(100_000) / "tags.csv")
    for form, (most, write, read) in forms.items():
        for frame in (whole[:10_000], whole[:most])[form != "csv" :]:
            write(frame, path := scratch() / f"tags.{form}")
            ours, theirs = (
                seconds(work, 3)
                for work in (partial(ms.read_catalogue, tags=path), partial(with_pandas, read, path))
            )
            yield Row(f"Reading {len(frame):,} rows of {form}", ours, "pandas", theirs)
    yield _tokenising()


def _tokenising() -> Row:
    """Half a million tags of one to four words, as many as the Million Song Dataset has."""
    from sklearn.feature_extraction.text import CountVectorizer

    random, count = np.random.default_rng(0), 500_000
    words = np.array(
        [f"{stem}{number}" for number in range(25_000) for stem in ("rock", "Pop", "hip-hop", "café")]
    )
    drawn = words[(len(words) ** random.random((count, 4))).astype(int) - 1].tolist()
    tags = [" ".join(row[:length]) for row, length in zip(drawn, random.integers(1, 5, count), strict=True)]
    taggings = Taggings(["one"], tags, np.zeros(count, int), np.arange(count), np.ones(count))
    ours = seconds(lambda: build_catalogue([taggings]).lexicon("words"), 3)
    theirs = seconds(lambda: CountVectorizer(strip_accents="unicode").fit_transform(tags), 3)
    return Row(f"Tokenising {count:,} tags", ours, "scikit-learn", theirs, "ours merges spellings too")
