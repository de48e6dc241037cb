"""Table 1, section 5.4 and Tables 2, 6 and 7 for Mistral-7B."""

import pytest

from harness.heads import parse_heads

from ..trial import FAMILIES
from .authors import Authors, heads_named
from .corpora import MISTRAL
from .published import LD, replicates
from .vocabulary import compare_enrichment, expect_tokens

PAIR = parse_heads("0:22,0:23")
TOP_LISTS = dict.fromkeys(FAMILIES, (None, 150))


@pytest.fixture
def authors(model, paper_data):
    return Authors(model, paper_data, MISTRAL)


@replicates("mistral", "table-1", "levels")
def test_table_1(authors, family, number, compare):
    """The logit difference on Mistral's train split, intact and with its pair ablated."""
    values = authors.table_1(family, PAIR)[number]
    compare(values.mean(), LD, len(values))


@replicates("mistral", "opposing-head", "levels")
def test_the_opposing_head(authors, family, number, compare):
    """The logit difference itself on logic, with head 0:21 ablated."""
    levels = authors.table_1(family, heads_named(number))
    ablated = levels["ablated"]
    compare(ablated.mean(), LD, len(ablated), beside={"change": levels["change"].mean()})


@replicates("mistral", "ov-tokens", "tokens")
def test_ov_tokens(authors, number, published, expect):
    """The five tokens that each head of the pair promotes and demotes most, on facts."""
    expect_tokens(authors.train("facts"), number, published, expect)


@replicates("mistral", "table-2-enrichment", "scores")
def test_enrichment(authors, number, compare):
    """Hedges and boosters among one head's top tokens, against its partner's."""
    compare_enrichment(authors, PAIR, TOP_LISTS, number, compare)
