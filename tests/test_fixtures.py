"""Structural rules for the probe files and the lexicon. No model is run."""

import csv
import json
import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path
from statistics import mean

import pytest
from transformers import AutoTokenizer

from claims.mentions import first_mention
from claims.words import lexicon
from harness import load_probes

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
COLUMNS = ["item", "split", "template", "prompt", "corrupt", "target", "foil"]
FAMILIES = ["facts", "negation", "counterfactual", "logic"]
SPANS = [f"{family}-spans" for family in FAMILIES]
FILES = [*FAMILIES, *SPANS, "copying"]
EVERY_FILE = [*FILES, "hedging"]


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
    return name.startswith("facts")


@pytest.fixture(scope="module")
def encode():
    return AutoTokenizer.from_pretrained("openai-community/gpt2").encode


@pytest.mark.parametrize("name", EVERY_FILE)
def test_file_format(name):
    assert load_probes(probe_path(name)).sources[0].warnings == ()
    text = probe_path(name).read_bytes().decode("utf-8")
    columns = [column for column in COLUMNS if (name, column) != ("hedging", "corrupt")]
    assert text.startswith(",".join(columns) + "\n")
    assert text.endswith("\n")
    assert "\r" not in text
    for row in read_rows(name):
        assert all(value and value == " ".join(value.split()) for value in row.values()), row


@pytest.mark.parametrize("name", EVERY_FILE)
def test_each_item_has_a_template_of_its_own_and_they_are_enough(name):
    firsts = [item[0] for item in read_items(name)]
    assert len({row["template"] for row in firsts}) == len(firsts)
    sizes = {"test": 100 if name == "hedging" else 40}
    sizes = {"test": 104, "selection": 52} if name in FAMILIES else sizes
    assert Counter(row["split"] for row in firsts) == sizes


@pytest.mark.parametrize("name", EVERY_FILE)
def test_templates_are_different_sentences(name):
    prompts = [re.findall(r"\w+", item[0]["prompt"].lower()) for item in read_items(name)]
    pairs = (pair for pair in combinations(prompts, 2) if len({*pair[0]} & {*pair[1]}) > 1)
    assert [pair for pair in pairs if SequenceMatcher(None, *pair).ratio() >= 0.7] == []
    [(ending, count)] = Counter(tuple(words[-2:]) for words in prompts).most_common(1)
    assert count <= len(prompts) / 8, ending


@pytest.mark.parametrize("name", FAMILIES + SPANS)
def test_neither_copying_nor_order_solves_an_item(name):
    for item in read_items(name):
        places = [
            [first_mention(row[a], row["prompt"]) for a in ("target", "foil")] for row in item
        ]
        assert not any(target is not None and foil is None for target, foil in places), item
        orders = [target < foil for target, foil in places if None not in (target, foil)]
        assert sorted(orders) in ([], [False, True]), item


def test_copying_solves_the_control_family():
    for row in read_rows("copying"):
        assert first_mention(row["target"], row["prompt"]) is not None, row
        assert first_mention(row["foil"], row["prompt"]) is None, row


def test_hedging_prompts_hold_no_hedge_and_oppose_one_to_a_booster():
    for row in read_rows("hedging"):
        assert lexicon("hedges").isdisjoint(re.findall(r"\w+", row["prompt"].lower())), row
        assert row["target"].lower() in lexicon("hedges"), row
        assert row["foil"].lower() in lexicon("boosters"), row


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
    prompts = Counter(row["prompt"] for name in EVERY_FILE for row in read_rows(name))
    ids = Counter(item[0]["item"] for name in EVERY_FILE for item in read_items(name))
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


@pytest.mark.parametrize("name", EVERY_FILE)
def test_prompts_are_short(name, encode):
    mean_limit, max_limit = (7, 10) if is_facts(name) else (12.5, 17)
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


def test_lexicon():
    lists = json.loads((FIXTURES / "lexicon.json").read_text(encoding="utf-8"))
    assert set(lists) == {"description", "hedges", "boosters"}
    assert "model-written" in lists["description"].lower()
    assert len(lists["hedges"]) >= 40
    assert len(lists["boosters"]) >= 30
    words = lists["hedges"] + lists["boosters"]
    assert len(set(words)) == len(words)
    assert all(re.fullmatch("[a-z]+", word) for word in words)
