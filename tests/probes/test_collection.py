import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.probes import Probe, Probes, Source


def row(prompt, **cells):
    return {"prompt": prompt, "target": "yes", "foil": "no", **cells}


def numbered(stem, count=40):
    """Items of two rows each, labelled 0, 1, 2 and so on."""
    return Probes.from_rows(row(f"{stem} {n}", item=n // 2) for n in range(2 * count))


def prompts(probes):
    return [row.prompt for row in probes]


def partition(probes):
    """For each row, the position of the first row of its item."""
    labels = probes.items.tolist()
    return [labels.index(label) for label in labels]


def test_duplicates_and_twins_are_one_item():
    probes = Probes.from_rows(
        [
            row("a", corrupt="b"),
            row("c", corrupt="d"),
            row("b", corrupt="a", target="no", foil="yes"),
            row("d", corrupt="c"),
            row("a ", target="maybe"),
        ]
    )
    assert prompts(probes) == list("acbda")
    assert partition(probes) == [0, 1, 0, 3, 0]


def test_labelled_items_that_share_a_prompt_are_merged():
    probes = Probes.from_rows(map(lambda p, i: row(p, item=i), "abbc", "yyxz", strict=True))
    assert probes.items.tolist() == list("xxxz")


def test_rows_built_directly_get_items():
    assert partition(Probes(Probe(prompt, " x", " y") for prompt in "aba")) == [0, 1, 0]


letters = st.sampled_from("abcdefgh")
answers = st.permutations(["yes", "no"])
rows = st.builds(
    lambda p, c, a: row(p, corrupt=c, target=a[0], foil=a[1]), letters, letters, answers
)


@given(st.lists(rows, max_size=12), st.randoms(use_true_random=False))
def test_items_splits_and_samples_ignore_row_order(rows, random):
    order = random.sample(range(len(rows)), len(rows))
    probes, shuffled = Probes.from_rows(rows), Probes.from_rows(rows[n] for n in order)
    assert shuffled == probes[order]
    assert set(shuffled.test) == set(probes.test)
    assert set(shuffled.sample(2)) == set(probes.sample(2))


def test_a_hash_splits_whole_items_about_evenly():
    probes = numbered("a", 1000)
    assert not probes.has_split
    assert len(probes.selection) + len(probes.test) == len(probes)
    assert not set(probes.selection.items) & set(probes.test.items)
    assert len(probes.test) / len(probes) == pytest.approx(0.5, abs=0.05)


def test_a_split_column_decides():
    probes = Probes.from_rows([row("a", split="test"), row("b", split="train")])
    assert probes.has_split
    assert (prompts(probes.selection), prompts(probes.test)) == (["b"], ["a"])
    assert len(probes[:1].selection) == 0


def test_samples_are_whole_nested_and_seeded():
    probes = numbered("a")
    assert len(probes.sample(5)) == 10
    assert len(set(probes.sample(5).items)) == 5
    assert set(probes.sample(5)) < set(probes.sample(6))
    assert probes.sample(5) != probes.sample(5, seed=1)
    assert probes.sample(1000) == probes


def test_pooled_files_keep_their_items_apart_and_their_splits():
    a, b, c = map(numbered, "abc")
    assert len(set((a + b).items)) == 80
    assert prompts((a + b).test) == prompts(a.test) + prompts(b.test)
    assert a + b + c == a + (b + c) == Probes.pool([a, b, c])


def test_parts_of_one_file_pool_into_the_same_items():
    a, b = map(numbered, "ab")
    assert a[:3] + a[3:] == a
    assert len(set((a[:3] + b + a[3:]).items)) == 80


def test_a_prompt_in_two_files_is_one_item():
    pooled = Probes.from_rows([row("a"), row("b")]) + Probes.from_rows([row("b", item="x")])
    assert partition(pooled) == [0, 1, 1]


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (slice(1, None), "bc"),
        ([2, 0, 2], "cac"),
        (np.array([True, False, True]), "ac"),
        (-1, "c"),
        ([], ""),
    ],
)
def test_indexing(index, expected):
    assert prompts(Probes.from_rows(map(row, "abc"))[index]) == list(expected)


def test_sources_follow_the_rows_but_are_not_compared():
    a, b = (Probes(numbered(name), [Source(name, "digest")]) for name in "ab")
    assert (a.test + b.sample(3) + a[:1]).sources == a.sources + b.sources
    assert {a: "found"}[numbered("a")] == "found"


def test_probes_are_immutable_and_can_be_pickled():
    probes = numbered("a")
    with pytest.raises(AttributeError):
        probes.rows = ()
    with pytest.raises(ValueError, match="read-only"):
        probes.items[0] = "x"
    assert pickle.loads(pickle.dumps(probes)) == probes


def test_swapping_keeps_the_answers_and_the_item():
    probes = Probes.from_rows([row("a", corrupt="b", item="x"), row("c", item="y")])
    assert probes[:1].swapped().rows == (Probe("b", " yes", " no", "a", "x"),)
    with pytest.raises(InputError, match="row 2: a corrupt prompt is needed"):
        probes.swapped()
