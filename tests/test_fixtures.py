"""Structural rules for the probe files and the lexicon. No model is run."""

import csv
import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean

import pytest
from transformers import AutoTokenizer

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
COLUMNS = ["item", "split", "template", "prompt", "corrupt", "target", "foil"]
FAMILIES = ["facts", "negation", "counterfactual", "logic"]
SPANS = [f"spans/{family}" for family in FAMILIES]
FILES = FAMILIES + SPANS


def probe_path(name):
    return FIXTURES / "probes" / f"{name}.csv"


def read_rows(name):
    with probe_path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_items(name):
    items = {}
    for row in read_rows(name):
        items.setdefault(row["item"], []).append(row)
    return list(items.values())


def is_facts(name):
    return name.endswith("facts")


@pytest.fixture(scope="module")
def encode():
    return AutoTokenizer.from_pretrained("openai-community/gpt2").encode


@pytest.mark.parametrize("name", FILES)
def test_file_format(name):
    text = probe_path(name).read_bytes().decode("utf-8")
    assert text.startswith(",".join(COLUMNS) + "\n")
    assert text.endswith("\n")
    assert "\r" not in text
    for row in read_rows(name):
        assert list(row) == COLUMNS
        assert all(value and value == " ".join(value.split()) for value in row.values()), row


@pytest.mark.parametrize("name", FILES)
def test_item_count(name):
    low, high = (40, 40) if name in SPANS else (200, 210)
    assert low <= len(read_items(name)) <= high


@pytest.mark.parametrize("name", FILES)
def test_templates_are_many_and_none_dominates(name):
    counts = Counter(item[0]["template"] for item in read_items(name))
    assert len(counts) >= (15 if is_facts(name) else 10)
    assert 10 * max(counts.values()) <= sum(counts.values())


@pytest.mark.parametrize("name", FILES)
def test_items_are_counterbalanced_twins(name, encode):
    for item in read_items(name):
        assert len(item) == 2, item
        a, b = item
        assert (a["split"], a["template"]) == (b["split"], b["template"]), item
        assert (a["prompt"], a["corrupt"]) == (b["corrupt"], b["prompt"]), item
        assert (a["target"], a["foil"]) == (b["foil"], b["target"]), item
        assert len(encode(a["prompt"])) == len(encode(b["prompt"])), item


def test_prompts_and_item_ids_are_unique_across_files():
    prompts = Counter(row["prompt"] for name in FILES for row in read_rows(name))
    ids = Counter(item[0]["item"] for name in FILES for item in read_items(name))
    assert [prompt for prompt, count in prompts.items() if count > 1] == []
    assert [item for item, count in ids.items() if count > 1] == []


@pytest.mark.parametrize("name", FILES)
def test_answer_pairs_vary(name):
    pairs = [frozenset((a["target"], a["foil"])) for a, _ in read_items(name)]
    assert len(set(pairs)) >= 0.9 * len(pairs)


@pytest.mark.parametrize("name", FILES)
def test_answer_tokens(name, encode):
    low, high = (2, 4) if name in SPANS else (1, 1)
    for row in read_rows(name):
        target, foil = encode(" " + row["target"]), encode(" " + row["foil"])
        assert low <= len(target) == len(foil) <= high, row
        assert target[0] != foil[0], row


@pytest.mark.parametrize("name", FILES)
def test_prompts_are_short(name, encode):
    mean_limit, max_limit = (6.5, 10) if is_facts(name) else (12, 17)
    lengths = [len(encode(row["prompt"])) for row in read_rows(name)]
    assert mean(lengths) <= mean_limit
    assert max(lengths) <= max_limit


@pytest.mark.parametrize("name", FILES)
def test_prompts_do_not_give_away_the_answer(name):
    for row in read_rows(name):
        prompt, target = row["prompt"].lower(), row["target"].lower()
        assert not re.search(rf"\b{re.escape(target)}$", prompt), row
        if is_facts(name):
            assert target not in prompt, row


@pytest.mark.parametrize("name", FILES)
def test_final_article_fits_both_answers(name):
    for row in read_rows(name):
        article = row["prompt"].split()[-1]
        if article in ("a", "an"):
            for answer in (row["target"], row["foil"]):
                assert (answer[0].lower() in "aeiou") == (article == "an"), row


@pytest.mark.parametrize("name", FAMILIES)
def test_split_is_half_and_half_within_each_template(name):
    counts = Counter((a["template"], a["split"]) for a, _ in read_items(name))
    assert {split for _, split in counts} == {"selection", "test"}
    templates = {template for template, _ in counts}
    gaps = [counts[template, "selection"] - counts[template, "test"] for template in templates]
    assert max(abs(gap) for gap in gaps) <= 1
    assert abs(sum(gaps)) <= 1


@pytest.mark.parametrize("name", SPANS)
def test_spans_are_all_held_out(name):
    assert {row["split"] for row in read_rows(name)} == {"test"}


def test_lexicon():
    lexicon = json.loads((FIXTURES / "lexicon.json").read_text(encoding="utf-8"))
    assert set(lexicon) == {"description", "hedges", "boosters"}
    assert "model-written" in lexicon["description"].lower()
    assert len(lexicon["hedges"]) >= 40
    assert len(lexicon["boosters"]) >= 30
    words = lexicon["hedges"] + lexicon["boosters"]
    assert len(set(words)) == len(words)
    assert all(re.fullmatch("[a-z]+", word) for word in words)
