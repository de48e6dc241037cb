import csv
from itertools import groupby, islice

import pytest
import wordfreq

from claims.experiment import BUNDLED_PROBES
from claims.words import lexicon
from tests.support import tiny

ITEMS = 24


@pytest.fixture(scope="session")
def few_probes():
    """The first rows of each bundled file: enough items for a verdict on either split."""

    def first_rows(file):
        with file.open(encoding="utf-8", newline="") as lines:
            items = groupby(csv.DictReader(lines), lambda row: row["item"])
            return [row for _, rows in islice(items, ITEMS) for row in rows]

    return {name: first_rows(file) for name, file in BUNDLED_PROBES.items()}


@pytest.fixture(scope="session")
def tokenizer_for(few_probes):
    """`tokenizer_for(family)`: probe, lexicon and common words are single tokens."""
    texts = [
        f"{row['prompt']} {row['target']} {row['foil']}"
        for rows in few_probes.values()
        for row in rows
    ]
    words = [*wordfreq.top_n_list("en", 300), *sorted(lexicon("hedges") | lexicon("boosters"))]
    texts.append(" ".join(words))
    return lambda family: tiny.train_tokenizer(texts, sentencepiece=family == "mistral", size=3000)
