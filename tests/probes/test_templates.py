"""The template column, and the columns that the harness only carries."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, Probes, load_probes
from harness.probes import check_probes
from harness.stats import mean

RELEASED = Path(__file__).parents[1] / "released/format-1/probes/logic.csv"


def rows(sizes, column="template", stem="Wording"):
    return [
        {"prompt": f"{stem}{t} number{n}", "target": f"a{n}", "foil": "b", column: f"t{t}"}
        for t, size in enumerate(sizes)
        for n in range(size)
    ]


def clusters(probes):
    return mean(np.arange(len(probes)), probes.items).above(0).clusters


def sizes_of(probes):
    return Counter(probes.column("template"))


@pytest.mark.parametrize("column", ["template", "cluster", " Template ", "CLUSTER"])
def test_either_name_groups_the_items(column):
    probes = Probes.from_rows(rows([3] * 12, column))
    assert (clusters(probes), clusters(probes[6:])) == (12, 10)


def test_a_cluster_column_goes_before_a_template_column():
    probes = Probes.from_rows(row | {"cluster": n // 6} for n, row in enumerate(rows([3] * 24)))
    assert (clusters(probes), len(sizes_of(probes))) == (12, 24)


def test_case_and_spaces_make_no_new_template_and_an_empty_cell_is_its_own():
    cells = ["Big one", " big  one ", "BIG ONE", "", ""]
    typed = (row | {"template": cell} for row, cell in zip(rows([5]), cells, strict=True))
    assert clusters(Probes.from_rows(typed)) == 3


def test_equal_names_in_two_files_are_different_templates():
    one, other = (Probes.from_rows(rows([3] * 12, stem=stem)) for stem in "AB")
    plain = Probes.from_rows(rows([5], column="note", stem="C"))
    assert (clusters(one + other), clusters(one + other + plain)) == (24, 29)
    assert clusters(one + one) == 12


def test_token_probes_take_the_templates_of_their_items():
    text = Probes.from_rows(rows([3] * 12))
    ids = [[n] for n in range(36)], [1] * 36, [2] * 36
    tokens = Probes.from_tokens(*ids, items=text.items)
    assert (clusters(tokens), list(tokens.test.items)) == (12, list(text.test.items))
    assert list(tokens.column("template")) == list(text.column("template"))
    assert clusters(Probes.from_tokens(*ids, templates=[None] * 20 + ["T", "t"] * 8)) == 21
    assert clusters(Probes.from_tokens(*ids, templates=np.arange(36) // 2)) == 18


@settings(max_examples=30)
@given(st.lists(st.integers(1, 5), min_size=10, max_size=20), st.integers(5, 40))
def test_samples_and_automatic_splits_take_whole_templates(sizes, n_items):
    probes = Probes.from_rows(rows(sizes))
    sample, backwards = probes.sample(n_items), Probes.from_rows(rows(sizes)[::-1])
    for subset in (sample, probes.test, probes.selection):
        assert sizes_of(subset).items() <= sizes_of(probes).items()
    assert min(n_items - 4, len(probes)) <= len(sample) <= n_items
    assert set(sample) <= set(probes.sample(n_items + 3))
    assert len(sizes_of(probes.test)) - len(sizes_of(probes.selection)) == len(sizes) % 2
    assert probes.test.test == probes.test
    assert (set(backwards.test), set(backwards.sample(n_items))) == (set(probes.test), set(sample))


@pytest.mark.parametrize(("size", "min_templates"), [(500, 1), (20, 10)])
def test_templates_that_do_not_fit_are_sampled_across(size, min_templates):
    sample = Probes.from_rows(rows([size] * 12)).sample(50, min_templates=min_templates)
    assert (len(sample), clusters(sample)) == (50, 12)


def test_a_blank_cluster_column_leaves_the_templates():
    assert clusters(Probes.from_rows(row | {"cluster": " "} for row in rows([3] * 12))) == 12


def test_pooling_in_steps_keeps_each_template_whole():
    first = Probes.from_rows(rows([3] * 6))
    again = [{"prompt": first.rows[0].prompt, "target": "x", "foil": "y", "item": "0"}]
    parts = first, Probes.from_rows(again), Probes.from_rows(rows([1], stem="C"))
    assert clusters(parts[0] + parts[1] + parts[2]) == clusters(Probes.pool(parts)) == 7


def test_any_text_may_name_a_template():
    assert (
        len(Probes.from_rows(r | {"template": f"\ud83d{n}"} for n, r in enumerate(rows([4]))).test)
        == 2
    )


def test_the_check_names_a_template_that_holds_many_of_the_items():
    (warning,) = check_probes(Probes.from_rows(rows([100] + [10] * 11)))
    assert "'t0' holds 100 of 210 items" in warning


def test_a_few_templates_are_sampled_across_and_one_is_split_by_item():
    assert len(sizes_of(sample := Probes.from_rows(rows([100] * 3)).sample(30))) == 3
    assert len(sample) == 30
    assert 30 < len(Probes.from_rows(rows([100])).test) < 70


def test_a_released_file_whose_splits_divide_its_templates_opens_whole():
    probes = load_probes(RELEASED)
    assert (len(probes), len(probes.test)) == (408, 204)
    assert clusters(probes.test) == clusters(probes.selection) == 12


def test_templates_are_in_the_fingerprint():
    one, other = (Probes.from_rows(r | {"template": t} for r in rows([3])) for t in "xy")
    assert one.sources[0].digest != other.sources[0].digest


def test_the_check_names_a_frame_without_a_column():
    (warning,) = check_probes(Probes.from_rows(without_templates()))
    assert "no template column" in warning
    assert check_probes(load_probes(RELEASED)) == []


def without_templates():
    for row in load_probes(RELEASED):
        yield {"prompt": row.prompt, "target": row.target, "foil": row.foil}


def test_the_check_says_when_items_tie_templates_together():
    crossed = (row | {"item": n % 40} for n, row in enumerate(rows([40] * 12)))
    (warning,) = check_probes(Probes.from_rows(crossed))
    assert "Few templates: 1 (12 are named, but they have items in common)" in warning


def test_other_columns_survive_loading_subsets_and_pooling(tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "prompt,Word Class,target,foil,n,n\nIt is,noun ,a,b,1,2\nHe is,08,c,d,3,4\n"
    )
    probes, more = load_probes(file), Probes.from_rows([rows([1])[0] | {"tags": [1, 2]}])
    assert list(probes[::-1].column("word_class")) == ["08", "noun "]
    assert list((probes + more).column("Word Class")) == ["noun ", "08", ""]
    assert list((probes + more).column("tags")) == ["", "", [1, 2]]
    assert list(probes.column("prompt")) == ["It is", "He is"]
    with pytest.raises(InputError, match="two columns are named 'n'"):
        probes.column("n")
    with pytest.raises(InputError, match="no column 'word clas'; the nearest is 'word class'"):
        probes.column("word clas")
