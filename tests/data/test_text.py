import pytest
from hypothesis import given
from hypothesis import strategies as st

from mudsem_torch.data.text import Query, parse_query, tag_key, terms_of


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("Drum and Bass", ["drum", "bass"]),
        ("talking heads", ["talking", "heads"]),
        ("Hip-Hop", ["hip", "hop"]),
        ("R&B", ["r&b"]),
        ("80's", ["80s"]),
        ("C# minor", ["c#", "minor"]),
        ("हिन्दी गाने", ["हिन्दी", "गाने"]),
        ("歌", ["歌"]),
        ("pop/rock, pop!", ["pop", "rock"]),
    ],
)
def test_words(tag, words):
    assert terms_of(tag_key(tag), "words") == words


def test_kinds_of_term():
    assert terms_of("cool jazz", "tags") == ["cool jazz"]
    assert terms_of("cool jazz", "both") == ["cool jazz", "cool", "jazz"]
    assert terms_of("jazz", "both") == ["jazz"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("words", Query(["sad", "cool", "jazz"], [], ["tuba"])),
        ("both", Query(["sad", "cool", "jazz"], ["cool jazz"], ["tuba"])),
        ("tags", Query(["sad", "cool jazz"], [], ["tuba"])),
    ],
)
def test_queries(kind, expected):
    assert parse_query("SAD  Cool-Jazz with tuba", {"sad", "cool", "jazz", "cool jazz"}, kind) == expected


@given(st.text(), st.sampled_from(["words", "tags", "both"]))
def test_a_tag_typed_as_a_query_finds_itself(tag, kind):
    terms = terms_of(tag_key(tag), kind)
    query = parse_query(tag, set(terms), kind)
    assert set(query.required) <= set(terms)
    assert bool(query.required) == any(terms)
