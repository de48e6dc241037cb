"""Table 1, section 5.4 and Tables 2, 6 and 7 for Mistral-7B."""

from dataclasses import replace

import pytest

from harness import parse_heads

from ..experiment import FAMILIES
from .authors import Authors, heads_named
from .corpora import MISTRAL
from .published import LD, over_rows, replicates
from .tokens import compare_enrichment, compare_tokens

PAIR = parse_heads("0:22,0:23")
TOP_LISTS = dict.fromkeys(FAMILIES, (None, 150))


@pytest.fixture
def authors(authors: Authors) -> Authors:
    return replace(authors, version=MISTRAL)


@replicates("mistral", "table-1", "levels")
def test_table_1(authors, family, number, compare):
    """The logit difference on Mistral's train split, intact and with its pair ablated."""
    compare(over_rows(authors.table_1(family, PAIR)[number]), LD)


@replicates("mistral", "opposing-head", "levels")
def test_the_opposing_head(authors, family, number, compare):
    """The logit difference itself on logic, with head 0:21 ablated."""
    _, ablated, change = authors.table_1(family, heads_named(number)).values()
    compare(over_rows(ablated), LD, beside=[over_rows(change)])


@replicates("mistral", "ov-tokens", "tokens")
def test_ov_tokens(authors, number, published, compare):
    """The five tokens that each head of the pair promotes and demotes most, on facts."""
    compare_tokens(authors.train("facts"), number, published, compare)


@replicates("mistral", "table-2-enrichment", "scores")
def test_enrichment(authors, number, compare):
    """Hedges and boosters among one head's top tokens, against its partner's."""
    compare_enrichment(authors, PAIR, TOP_LISTS, number, compare)
