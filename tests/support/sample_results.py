"""Made-up results for the tests of the reports."""

from dataclasses import replace
from itertools import product

from harness.paper import ClaimNotes, Group, Paper
from harness.reporting.plots import Curves, HeatMap, Null, Reliability
from harness.reporting.result import GridCell, Number, Result, Run, Rung
from harness.stats import Finding

HOSTILE = (
    "</script></style><img src=x id=planted onerror=alert(1)>\"'&amp; {{7*7}} "
    r"$\frac$ | \| `a` ``` *b* [c](d) @e :smile: 巴黎"
)
MODELS = ("medium", "small", "large", "pythia-160m", "smollm2-135m", "smollm2-135m-instruct")


def finding(verdict="supported", estimate=0.3, **fields):
    interval = (estimate - 0.1, estimate + 0.1)
    plain = Finding(verdict, estimate, interval, 40, "its reason", "above 0.05", (0.05,))
    return replace(plain, **fields)


def result(verdict="supported", estimate=0.3, **fields):
    names = {"claim": "gain", "model": "medium", "statement": "It gains.", "command": "pytest -k a"}
    return Result(**vars(finding(verdict, estimate)) | names | fields)


def run_saying(text):
    """A failed run, with the text in every field of its results and of its paper."""
    paper = Paper(
        **dict.fromkeys(("title", "author", "thesis", "probes", "own_column"), text),
        link=f"https://example.com/{text}",
        glossary={text: text},
        groups=(Group("headline", text),),
        claims={text: ClaimNotes(text, text, text, text)},
    )
    return Run(saying(text), paper, (text,), commit=text, date=text)


def plots(text="label"):
    """One of each kind, with the text in every place that takes text."""
    return (
        Null(text, [-0.2, 0.0, 0.1, 0.1, 0.3], {text: 0.5}, text),
        HeatMap(text, {text: [0.1, -0.9, 0.0], "other": [0.8, None, 0.1]}, text),
        Curves(text, [0, 256, 128000], {text: [0, 1, 2], "other": [2, 1, 1]}, text, text, True),
        Reliability(text, {text: ([0.55, 0.75, 0.95], [0.5, 0.7, 0.9])}),
    )


def saying(text):
    """Results with the text in every field that a user can fill."""
    names = ("claim", "model", "ablation", "family", "variant", "overrides", "statement")
    fields = dict.fromkeys(
        (*names, "section", "command", "reason", "rule", "quantity", "unit"), text
    )
    part = finding(reason=text, rule=text)
    full = result(
        **fields,
        group="headline",
        heads=(text,),
        beside={text: text, "number": Number(1.5, (1, 2), text)},
        parts={text: part, "other": part},
        ladder=(Rung(text, part),),
        grid=(GridCell(text, text, part), GridCell("other", "column", part)),
        plots=plots(text),
        warnings=(text,),
        inputs={"weights": text, "probes": text},
        ledger="changed",
        change=text,
    )
    return [
        full,
        result(claim=text, statement=text),
        Result.without_verdict(text, claim="skipped", model=text),
        replace(Result.without_verdict(text, claim="crashed", model=text), verdict="error"),
    ]


def whole_run():
    """About as many results as every model on every claim gives."""
    verdicts = ("supported", "refuted", "inconclusive")
    cases = product(range(28), MODELS, ("folded-zero", "mean"), ("facts", "negation", "logic", "c"))
    claims = [
        result(
            verdicts[(number + len(model) + len(ablation)) % 3],
            claim=f"claim-{number}",
            model=model,
            ablation=ablation,
            family=family,
            group="headline" if number < 8 else "other",
            extension=model != "medium",
        )
        for number, model, ablation, family in cases
    ]
    return claims + [result(claim=f"number-{n}", group="replication") for n in range(150)]
