import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.probes import Probes, ProbeWarning, check_probes, load_probes
from harness.probes.files import MAX_MEGABYTES

HEADER = "prompt,target,foil\n"
CLEAN = HEADER + 'The capital of Colombia is,Bogotá,Lima\n"In Peru, it is",Lima,Quito\n'
ROWS = list(csv.DictReader(io.StringIO(CLEAN)))
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
pytestmark = pytest.mark.filterwarnings("ignore::harness.probes.ProbeWarning")


@pytest.fixture
def load(tmp_path):
    def load(contents, name="p.csv", **options):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return load_probes(path, **options)

    return load


def table(rows, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


SAVED_FORMS = {
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.encode("cp1252"),
    "unicode.txt": table(ROWS, delimiter="\t").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed.csv": CLEAN.replace("á", "a\u0301"),
    "semicolons.csv": "sep=;\n" + table(ROWS, delimiter=";"),
    "tabs.tsv": table(ROWS, delimiter="\t"),
    "quoted.csv": table(ROWS, quoting=csv.QUOTE_ALL),
    "padded.csv": '"foil", "target", "prompt"\nLima, Bogotá, The capital of Colombia is\n'
    'Quito, Lima, "In Peru, it is"\n',
    "title.csv": '[Draft] "Capitals,,\nprompt,,\n,,\n' + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "header.CSV": CLEAN.replace(HEADER, " Clean ,TARGET,Foil\n"),
    "repeated-header.csv": CLEAN + HEADER,
    "trailing-commas.csv": CLEAN.replace("\n", ",\n"),
    "optional-left-off.csv": CLEAN.replace("foil", "foil,corrupt,notes"),
    "index.csv": table([{"": n, **row} for n, row in enumerate(ROWS)]),
    "lines.jsonl": "\n" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "authors.jsonl": JSON_LINES.replace("prompt", "clean").replace('"Lima', '" Lima'),
    "array.json": json.dumps(ROWS, indent=2),
    "no-extension": JSON_LINES,
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_saved_form_reads_like_the_clean_file(load, name):
    clean, saved = load(CLEAN), load(SAVED_FORMS[name], name)
    assert [(row.prompt, row.target, row.foil) for row in saved] == [
        ("The capital of Colombia is", " Bogotá", " Lima"),
        ("In Peru, it is", " Lima", " Quito"),
    ]
    assert saved == clean
    assert (saved.sources[0].name, saved.sources[0].digest) == (name, clean.sources[0].digest)


def test_digest_follows_the_contents(load):
    assert load(CLEAN).sources[0].digest != load(CLEAN.replace("Quito", "Rome")).sources[0].digest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "São", "Zürich", "Åland", "niño", "œuf", "Straße", "5€"])
def test_one_accent_in_a_tiny_file(load, word, encoding):
    assert load(f"{HEADER}a,{word},b".encode(encoding)).rows[0].target == f" {word}"


def test_an_8_bit_file_shows_what_was_read(load):
    doubt = "Windows-1252; if 'cafŽ' is wrong"
    with pytest.warns(ProbeWarning, match=doubt):
        misread = load(f"{HEADER}a,café,b".encode("mac-roman"))
    assert doubt in misread.sources[0].warnings[-1]
    assert doubt in check_probes(misread)[-1]
    assert "Windows" not in "".join(load(CLEAN).sources[0].warnings)


@pytest.mark.parametrize(
    ("table", "prompt", "target"),
    [
        ('prompt,target,foil\n" Oslo, in",a,b', " Oslo, in", " a"),
        ('prompt,target,foil\n"Oslo is\t",a,b', "Oslo is", "\ta"),
        ('x,target,prompt,foil\n"a ""b"",\nc ", a," Oslo is",b', " Oslo is", " a"),
        ('target, prompt, foil\na,  " Oslo is", b', " Oslo is", " a"),
        ("target, prompt, foil\na,   Oslo is  , b", "Oslo is", " a"),
        ('x,prompt,target,foil\n" Oslo is", Oslo is,a,b', "Oslo is", " a"),
    ],
)
def test_only_padding_around_an_unquoted_cell_goes(load, table, prompt, target):
    (row,) = load(table)
    assert (row.prompt, row.target) == (prompt, target)


def test_a_leading_space_that_was_taken_for_padding_is_named(load):
    remarks = check_probes(load(f'{HEADER}" Oslo, in",a,b\n Rome is in,a,b'))
    assert "1 of 2 rows (first: p.csv, line 3), a space before an unquoted prompt" in remarks[-1]


def numbered(heading, label=lambda n: n % 4):
    rows = (f"Wording {n} is,a{n},b,{label(n)}\n" for n in range(12))
    return f"prompt,target,foil,{heading}\n{''.join(rows)}"


@pytest.mark.parametrize("heading", ["item_id", "Item ID", "itemId", "item-number"])
def test_a_numbered_item_column_gives_the_items(load, heading):
    probes = load(numbered(heading))
    assert probes == load(numbered("item"))
    assert list(probes.column(heading)) == list("0123" * 3)


def test_a_numbered_column_may_have_gaps_and_yields_to_the_plain_one(load):
    assert len(set(load(numbered("item_id", lambda n: "x" * (n % 2))).items)) == 7
    assert len(set(load(numbered("item,item_id", lambda n: f"{n % 2},{n}")).items)) == 2
    assert load(numbered("template_id")) == load(numbered("template"))


@pytest.mark.parametrize(
    ("heading", "ours"),
    [("source_item", "item"), ("data_split", "split"), ("corrupted_text", "corrupt")],
)
def test_a_column_that_may_be_meant_as_one_of_ours_is_named(load, heading, ours):
    assert f"is not read as '{ours}'" in check_probes(load(numbered(heading)))[-1]
    beside = load(numbered(f"{heading},{ours}", lambda n: "x,test"))
    assert "not read" not in "".join(check_probes(beside))


@pytest.mark.parametrize("cell", ["true", "NA", "08", "1.0", "null", "NaN", "1e3"])
def test_cells_stay_text(load, cell):
    assert load(f"{HEADER}a,{cell},b").rows[0].target == f" {cell}"


@pytest.mark.parametrize("literal", ["true", "1.0", "1.50", "1e3", "-0", "NaN"])
def test_json_literals_stay_as_typed(load, literal):
    probes = load(f'{{"prompt": "a", "target": {literal}, "foil": "b"}}', "p.jsonl")
    assert probes.rows[0].target == f" {literal}"


def test_rows_know_their_line_in_the_file(load):
    probes = load(f'Title\n{HEADER}"one\r\ntwo",a,b\n\nthree,a,b\n')
    assert [row.where for row in probes] == ["p.csv, line 3", "p.csv, line 6"]
    assert probes.rows[0].prompt == "one\ntwo"


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("p.csv", "", "p.csv: the file is empty"),
        ("p.csv", "\ufeff", "p.csv: the file is empty"),
        ("p.csv", HEADER, "p.csv: the file holds no probes"),
        ("p.csv", "a\nb\n", "none of the first 50 lines is a header"),
        ("p.csv", "a,b,c\n", "no 'prompt' column; the columns are 'a', 'b', 'c'"),
        ("p.csv", "prompt,target\na,b\n", "line 1: there is no 'foil' column"),
        ("p.csv", "prompt,clean,target,foil\n", "line 1: two columns give the prompt"),
        ("p.csv", CLEAN + "a,,c\n", "line 4: the target is empty"),
        ("p.csv", CLEAN + "a,b, b\n", "line 4: the target and the foil are both ' b'"),
        ("p.csv", CLEAN + "Well, it is,b,c\n", "line 4: the row has 4 cells"),
        ("p.csv", "prompt,target,foil,note\na,b,c,\nWell, it,b,c,\n", "line 3: the row has 5"),
        ("p.csv", "prompt,corrupt,target,foil,note\na,b,c,note\n", "line 2: the row has only 4"),
        ("p.csv", "a,b,c\n" + CLEAN, "line 1: this looks like a probe"),
        ("p.csv", CLEAN + '"Hello" is a,b,c\n', "line 4: the row cannot be read"),
        ("p.csv", HEADER + '"To be,or,and\nIt is 6",tall,old\n', "line 2: .* quote runs on"),
        ("p.csv", HEADER.encode() + b"a,\x81\x8d,c\n", "not in UTF-8, UTF-16 or Windows-1252"),
        ("p.xlsx", b"PK\x03\x04\x14\x00", "not plain text"),
        ("p.jsonl", JSON_LINES + '{"prompt": }\n', "line 3: this is not valid JSON"),
        ("p.jsonl", JSON_LINES + '{"foil": 1, "foil": 2}', "line 3: .* key 'foil' twice"),
        ("p.jsonl", JSON_LINES + '"text"', "line 3: a row must map"),
        ("p.json", json.dumps([ROWS[0], {**ROWS[0], "foil": None}]), "row 2: the foil is empty"),
        ("p.json", "[" * 100_000, "line 1: this JSON cannot be read"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_place_and_the_cause(load, name, contents, message):
    with pytest.raises(InputError, match=message):
        load(contents, name)


def test_ties_can_be_kept_and_are_then_named(load):
    probes = load(CLEAN + "Two and two make,4,4\n", keep_ties=True)
    assert len(probes) == 3
    assert "also the foil in 1 of 3 rows (first: p.csv, line 4)" in probes.sources[0].warnings[-1]


def test_an_oversized_file_is_refused(tmp_path):
    path = tmp_path / "large.csv"
    with path.open("wb") as sparse:
        sparse.truncate(MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(InputError, match=f"{MAX_MEGABYTES} MB at most"):
        load_probes(path)


@pytest.mark.parametrize("name", ["missing.csv", ""])
def test_a_path_that_is_not_a_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot read probes from"):
        load_probes(tmp_path / name)


cells = st.text("ab é\"',;|.\\\u2028", min_size=1).filter(lambda cell: cell.strip())
prompts = st.lists(cells, min_size=1, max_size=2).map("\n\nQ: ".join)
rows = st.fixed_dictionaries({"prompt": prompts, "target": cells, "foil": st.just("z")})


@given(st.lists(rows, min_size=1, max_size=4))
def test_files_read_like_python_rows(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    for text in (
        table(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
        json.dumps(rows, ensure_ascii=False),
    ):
        path.write_bytes(text.encode())
        assert load_probes(path) == Probes.from_rows(rows)
