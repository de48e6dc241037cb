import pytest

from harness import InputError
from harness.bundle import BUNDLE
from harness.entries import Entry, find_entry, read_entries

TEXT = '# Modèles\n[toy]\nid = "somebody/toy"\nheads = ["0:2", "0:4"]\n'


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        path = tmp_path / "models.toml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_entries(path)

    return write_and_read


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.strip()])
def test_entries_as_editors_save_them(read, saved):
    assert read(saved) == {"toy": Entry(name="toy", id="somebody/toy", heads=["0:2", "0:4"])}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no model entry"),
        (TEXT.encode("utf-16"), "can't decode"),
        (f"<<<<<<< HEAD\n{TEXT}=======\n>>>>>>> theirs\n", "line 1"),
        (TEXT + TEXT, "twice"),
        ('id = "a/b"', "id stands outside any entry"),
        ("[toy]", "entry toy, key id: field required"),
        ('[toy]\nid = ""', "entry toy, key id"),
        ('[toy-1.5b]\nid = "a/b"', r'as in \["toy-1.5b"\]'),
        (TEXT + 'revison = "main"', "unknown key 'revison'; the keys are id, revision"),
        (TEXT + 'opt_in = "false"', "key opt_in: input should be a valid boolean"),
        (TEXT + "device_map = {a = 0}", "key device_map: input should be a valid string"),
        (TEXT.replace("0:4", "0.4"), "entry toy: '0.4' is not a head"),
        (TEXT + 'markers = ["skip"]', "'skip' already has a meaning"),
        (TEXT + 'base = "absent"', "'absent', must be another entry's name"),
        (TEXT + 'base = "toy"', "'toy', must be another entry's name"),
        (TEXT + 'checkpoints = ["main"]', "'main' of toy must end in a step"),
        (TEXT + 'checkpoints = ["step1", "step01"]', "'step01' of toy must end in a step"),
        (TEXT + 'checkpoints = ["step1"]\nrevision = "a"', "a series takes no revision"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, text, cause):
    with pytest.raises(InputError, match=rf"models\.toml.*{cause}"):
        read(text)


def test_folders_lie_relative_to_the_file(read, tmp_path):
    (tmp_path / "run").mkdir()
    (entry,) = read('[toy]\nid = "run"\ncheckpoints = ["ckpt-100", "ckpt-20"]').values()
    steps = [(step, each.id, each.revision) for step, each in entry.steps().items()]
    assert steps == [(n, str(tmp_path / f"run/ckpt-{n}"), None) for n in (20, 100)]


def test_a_hub_series_is_a_list_of_revisions():
    steps = Entry(name="toy", id="a/b", checkpoints=["step8"], bos=False).steps()
    assert steps == {8: Entry(name="toy step8", id="a/b", revision="step8", bos=False)}


@pytest.mark.parametrize(
    ("name", "markers"),
    [("toy-1.5b", ["toy_1_5b", "small"]), ("full", ["small"]), ("./gpt2", ["small"])],
)
def test_a_name_becomes_a_marker_where_that_is_harmless(name, markers):
    assert Entry(name=name, id="a/b", markers=["small"]).all_markers == markers


def test_a_hub_id_finds_its_entry_and_so_its_pinned_revision(tmp_path):
    entries = read_entries(BUNDLE / "fixtures/models.toml")
    assert find_entry("EleutherAI/pythia-160m", entries, tmp_path) == entries["pythia-160m"]
    assert find_entry("a/b", entries, tmp_path) == Entry(name="a/b", id="a/b")
    with pytest.raises(InputError, match="not by ''"):
        find_entry("", entries, tmp_path)


def test_the_manual_explains_every_key_and_lists_every_model():
    page = (BUNDLE / "docs/models.md").read_text(encoding="utf-8")
    keys = Entry.model_fields.keys() - {"name"}
    names = [*keys, *read_entries(BUNDLE / "fixtures/models.toml")]
    assert [name for name in names if f"| `{name}` |" not in page] == []
