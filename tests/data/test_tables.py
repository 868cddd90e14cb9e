"""A table as people save it gives the clean table's result, or a message that names the cause."""

import gzip
import json
import os
import threading
import unicodedata

import openpyxl
import pandas as pd
import pytest

import mudsem_torch as ms
from mudsem_torch.data import opening
from mudsem_torch.data.lists import read_list
from tests.oracles import contents

ROWS = [("007", "café", 1.5), ("007", "r&b", 2), ("1e5", "NA", 3), ("NA", "null", 1), ("null", "Björk’s", 4)]
EXPECTED = {"007": {"café": 1.5, "r&b": 2}, "1e5": {"NA": 3}, "NA": {"null": 1}, "null": {"Björk’s": 4}}
CLEAN = "track,tag,count\n" + "".join(f"{track},{tag},{count}\n" for track, tag, count in ROWS)
BODY = CLEAN.partition("\n")[2]

VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title lines": 'My tags, by track\n"Exported 1 May";;\n\n' + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "header case and spaces": " Track , TAG ,Count\n" + BODY,
    "track_id and weight": "track_id,tag,weight\n" + BODY,
    "song id": "Song ID,Tag Name,Votes\n" + BODY,
    "extra columns": "".join(f"x,{line},y\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("1e5,", "track,tag,count\n1e5,"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "padded with nul": CLEAN.replace("r&b", "r&b\0"),
    "nfd": unicodedata.normalize("NFD", CLEAN),
    "reversed rows": "track,tag,count\n" + "\n".join(reversed(BODY.splitlines())),
    "two files joined": CLEAN.replace("1e5,", "\ufeffTrack,Tag,Count\n1e5,"),
    "markdown table": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in CLEAN.replace("count\n", "count\n---,---,--:\n").splitlines()
    ),
    "dos end of file": CLEAN + "\x1a",
    "a header of two lines": 'track,tag,count,"my\nnotes"\n' + BODY.replace("\n", ",x\n"),
    "lyrics": "track,tag,count,lyrics\n" + BODY.replace("\n", ',"la, la\nla, la"\n'),
    "ids as formulas": CLEAN.replace("007", '"=""007"""'),
    "percentages": CLEAN.replace("1.5", "150%"),
    "repeats add up": CLEAN.replace("r&b,2", "r&b,1\n007,r&b,"),
}


def read(tmp_path, content, name="tags.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ms.read_catalogue(tags=tmp_path / name, **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants(tmp_path, variant):
    assert contents(read(tmp_path, VARIANTS[variant])) == EXPECTED


def test_other_formats(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["track", "tag", "count"])
    frame.to_parquet(tmp_path / "tags.parquet")
    frame.to_excel(tmp_path / "tags.ods")
    frame.to_json(tmp_path / "tags.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "array.json", orient="records", indent=2)
    (tmp_path / "fenced.jsonl").write_text(f"```json\n{(tmp_path / 'tags.jsonl').read_text()}```\n")
    frame.astype({"tag": pd.CategoricalDtype([*frame["tag"], "unused"])}).to_parquet(
        tmp_path / "coded.parquet"
    )
    (tmp_path / "tags.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Tags")
    for row in [["My tags"], [], list(frame), *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "tags.xlsx")
    for source in [frame, [frame[:2], frame[2:]], *tmp_path.iterdir()]:
        assert contents(ms.read_catalogue(tags=source)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_any_script_comes_back_as_it_went_in(tmp_path, encoding):
    assert contents(read(tmp_path, "track,tag\n歌,हिन्दी\n".encode(encoding))) == {"歌": {"हिन्दी": 1}}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("block", [4000, 4004, 4008])
def test_accents_are_read_wherever_a_block_ends(tmp_path, monkeypatch, encoding, block):
    monkeypatch.setattr(opening, "BLOCK", block)
    text = "track,tag\n" + "a,rock\n" * 1000 + "b,é€é€é€é\n" * 1000
    assert contents(read(tmp_path, text.encode(encoding))) == {"a": {"rock": 1000}, "b": {"é€é€é€é": 1000}}


@pytest.mark.parametrize(("cell", "shown"), [("#DIV/0!", "#DIV/0!"), ("=1+1", "#UNCALCULATED")])
def test_a_workbooks_faulty_cell_is_not_taken_for_an_empty_one(tmp_path, cell, shown):
    pd.DataFrame({"track": ["a", "b"], "tag": "rock", "count": [2, cell]}).to_excel(tmp_path / "tags.xlsx")
    with pytest.raises(ms.MudsemError, match=f"row 3: count '{shown}' is not a number"):
        ms.read_catalogue(tags=tmp_path / "tags.xlsx")


def test_a_line_break_within_a_cell_is_kept_or_parts_a_list(tmp_path):
    (tmp_path / "tracks.csv").write_text('track,title\na,"Live,\nin Oslo"\n')
    catalogue = read(tmp_path, 'track,tags\na,"sad\nhip hop"\n', tracks=tmp_path / "tracks.csv")
    assert contents(catalogue) == {"a": {"sad": 1, "hip hop": 1}}
    assert catalogue.tracks["title"].to_pylist() == ["Live,\nin Oslo"]


def test_negatives_as_accountants_write_them(tmp_path):
    (tmp_path / "features.csv").write_text("track,loudness\na,(7.25)\nb,12.5-\nc,1\n")
    features = ms.read_catalogue(features=tmp_path / "features.csv").measures["features"]
    assert features.values.ravel().tolist() == [-7.25, -12.5, 1]


def test_a_table_may_come_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "tags")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode("cp1252")]).start()
    assert contents(ms.read_catalogue(tags=pipe)) == EXPECTED


def test_one_late_accent_in_a_long_cp1252_file(tmp_path):
    text = "track,tag\n" + "".join(f"{number},rock\n" for number in range(30_000)) + "last,é\n"
    assert read(tmp_path, text.encode("cp1252")).tags == ["é", "rock"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tags.csv", 'track,tags\na,"sad, hip hop"\nb,\n'),
        ("tags.csv", "track,tags\na,sad|hip hop\nb,\n"),
        ("tags.csv", "track,tags\na,\"['sad', 'hip hop']\"\nb,[]\n"),
        ("tags.jsonl", json.dumps({"track": "a", "tags": ["sad", "hip hop"]}) + '\n{"track": "b"}'),
        ("tags.jsonl", json.dumps({"track": "a", "tags": {"sad": 1, "hip hop": 1}}) + '\n{"track": "b"}'),
    ],
)
def test_one_row_a_track(tmp_path, name, content):
    assert contents(read(tmp_path, content, name)) == {"a": {"sad": 1, "hip hop": 1}, "b": {}}


def test_spellings_of_a_tag_merge_under_the_commonest(tmp_path):
    catalogue = read(tmp_path, "track,tag\na,Hip-Hop\nb,hip hop\nc,hip hop\nc,HIP HOP\n")
    assert contents(catalogue) == {"a": {"hip hop": 1}, "b": {"hip hop": 1}, "c": {"hip hop": 2}}


def test_the_users_own_column_names(tmp_path):
    columns = {"track": "Lied", "tag": "Wort", "count": "Zahl"}
    assert contents(read(tmp_path, "Lied,Wort,Zahl\n" + BODY, columns=columns)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a 'track' column"),
        ("track,tag,count\n", "header but no rows"),
        ("track,note\na,b\n", "line 1: a tags table needs a 'tag' column, but this has 'track', 'note'"),
        ("track,track_id,tag\na,b,c\n", "both 'track' and 'track_id'"),
        ("title\n\ntrack,tag,count\na,b,1\n\na,c,-2\n", "tags.csv, line 6: count '-2' is negative"),
        ("track,tag,count\na,b,1\na,c,many\n", "tags.csv, line 3: count 'many' is not a number"),
        ("track,tag,count\na,b,nan\n", "line 2: count 'nan' is not a number"),
        ("track,tag,count\na,b,inf\n", "line 2: count 'inf' is not a number"),
        ('track,tag,count\na,b,"1,234"\n', "could be 1.234 or 1234"),
        ("track;tag;count\na;b;1,5\na;c;2.5\n", "has a decimal comma, but '2.5' has a point"),
        ("track,tag,count\na,b,1,5\n", "line 2: 4 fields under a header of 3"),
        ('track,tag\na,"12 inch\nb,rock\nc,pop\n', "line 2: .*quote"),
        ("track,tag,count\na,b,1\nTotal,,1\n", "line 3: track 'Total' looks like a summary row"),
        ("track,tag\n,rock\n", "line 2: the row has no track id"),
    ],
)
def test_bad_tables_are_named_with_their_line(tmp_path, content, message):
    with pytest.raises(ms.MudsemError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["tags.parquet", "tags.xlsx", "tags.csv.gz", "tags.jsonl"])
def test_a_misnamed_file_is_named(tmp_path, name):
    with pytest.raises(ms.MudsemError, match=name):
        read(tmp_path, CLEAN, name)


def test_the_catalogue_is_the_union_of_the_tables(tmp_path):
    tracks = pd.DataFrame({"track": ["007", "extra"], "Artist Name": ["A", "B"]})
    table = read(tmp_path, CLEAN, tracks=tracks).tracks.to_pydict()
    assert table["track"] == ["007", "1e5", "NA", "extra", "null"]
    assert table["artist"] == ["A", None, None, "B", None]


def test_tables_that_share_no_id_show_some_of_each(tmp_path):
    with pytest.raises(ms.MudsemError, match=r"share no track id.*'007'.*'7'"):
        read(tmp_path, CLEAN, tracks=pd.DataFrame({"track": [7]}))


def test_artists_in_the_tags_table_count(tmp_path):
    catalogue = read(tmp_path, "track,artist,tag\na,Blur,rock\na,Blur,90s\nb,,pop\n")
    assert catalogue.tracks["artist"].to_pylist() == ["Blur", None]


def test_records_of_tags_are_read_by_their_keys(tmp_path):
    line = json.dumps({"track": "a", "tags": [{"count": 3, "name": "80", "url": "x"}]})
    assert contents(read(tmp_path, line, "tags.jsonl")) == {"a": {"80": 3}}


@pytest.mark.parametrize(
    "cell",
    [
        "['sad' 'hip hop']",
        "{'sad', 'hip hop'}",
        "('sad', 'hip hop')",
        "[sad, hip hop]",
        '{sad,"hip hop"}',
        "[np.str_('sad'), np.str_('hip hop')]",
    ],
)
def test_lists_as_pandas_and_databases_print_them(tmp_path, cell):
    content = pd.DataFrame({"track": ["a"], "tags": [cell]}).to_csv(index=False)
    assert contents(read(tmp_path, content)) == {"a": {"sad": 1, "hip hop": 1}}


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        (
            "tracks",
            'track,artist,album\na,X,"Heroes\nb,Y,Low\nc,Z,Up',
            "line 2: album .* Is a quote left open",
        ),
        (
            "features",
            'track,note,f\na,x,1\nb,"Heroes,2\nc,12",3\nd,y,4',
            "line 3: note .* Is a quote left open",
        ),
        ("tags", "track,tag\na,rock\ntag,track\npop,b", "line 3: a second header"),
        ("tags", "track,tag\na,rock\n#N/A,pop", "line 3: track '#N/A' is a spreadsheet's error"),
        ("features", "track,f\na,#DIV/0!\nb,#DIV/0!\nc,1", "line 2: f '#DIV/0!' is not a number"),
        ("features", "track,f\na,1\nb,2\nMean,1.5\nSD,.7", "summary row"),
        ("tracks", "id,track,artist\nt1,Yesterday,B", "both 'track' and 'id'"),
        ("tags", "track,tag\na,rock\n".encode("utf-16-le").decode(), "UTF-16 with its mark"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, kind, content, message):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(ms.MudsemError, match=message):
        ms.read_catalogue(**{kind: tmp_path / "table.csv"})


def test_a_workbooks_sheet_is_the_one_that_fits_or_is_named(tmp_path):
    tags = pd.DataFrame({"track": ["a", "a"], "tag": ["rock", "pop"], "count": [1, 2]})
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        tags.assign(count=9).to_excel(book, sheet_name="old")
        tags.set_index(["track", "tag"]).to_excel(book, sheet_name="2024")  # which merges the ids' cells
        pd.DataFrame({"track": ["a"], "valence": [0.5]}).to_excel(book, sheet_name="My ratings")
        book.sheets["old"].sheet_state = "hidden"
    catalogue = ms.read_catalogue(tags=path, ratings=path)
    assert (contents(catalogue), catalogue.measures["ratings"].names) == (
        {"a": {"rock": 1, "pop": 2}},
        ["valence"],
    )
    assert contents(ms.read_catalogue(tags=f"{path}#old")) == {"a": {"rock": 9, "pop": 9}}
    with pytest.raises(ms.MudsemError, match="could be in sheet '2024', 'My ratings'"):
        ms.read_catalogue(features=path)


def test_what_a_program_wrote_is_taken_as_it_is(tmp_path):
    frame = pd.DataFrame(
        {"track": ["'=x", "total"], "index": [0, 1], "sound": ["[0.5 2.]", "[1.5\n -3.]"], "part": "one"}
    )
    frame.to_parquet(tmp_path / "parts.parquet", partition_cols=["part"])
    catalogue = ms.read_catalogue(features=tmp_path / "parts.parquet")
    assert catalogue.tracks["track"].to_pylist() == ["'=x", "total"]
    assert catalogue.measures["features"].values.tolist() == [[0.5, 2], [1.5, -3]]
    assert contents(ms.read_catalogue(tags=pd.DataFrame({"track": [12345678901.0], "tag": [1980]}))) == {
        "12345678901": {"1980": 1}
    }


@pytest.mark.parametrize(
    ("column", "content", "expected"),
    [
        ("track", "intro\nclip\noutro", ["intro", "clip", "outro"]),
        ("track", "song\nb", ["song", "b"]),
        ("track", "My list\nTrack ID,note\na,x\nb,y", ["a", "b"]),
        ("query", 'query\nsad piano\n"jazz, calm"', ["sad piano", "jazz, calm"]),
        ("query", ",query,genre\n0,sad piano,rock", ["sad piano"]),
        ("query", 'sad, slow\n"jazz, calm"', ["sad, slow", "jazz, calm"]),
    ],
)
def test_a_list_with_a_header_or_without(tmp_path, column, content, expected):
    (tmp_path / "list.csv").write_text(content)
    assert read_list(tmp_path / "list.csv", column, {"song"}) == expected


@pytest.mark.parametrize(
    "fault", ['{"track": "a"', '{"track": "a"}, {"track": "b"}', "7", '{"track": "a"\n"tag": "x"}\n{}, {}']
)
def test_a_bad_line_deep_in_json_lines_is_named(tmp_path, fault):
    sound = '{"track": "a", "tag": "sad"}\n\n' * 10_000
    with pytest.raises(ms.MudsemError, match="line 20001: expected"):
        read(tmp_path, f"{sound}{fault}\n{sound}", "tags.jsonl")
