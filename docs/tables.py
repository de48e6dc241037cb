"""The tables of findings.md, as Markdown."""

from collections.abc import Iterable, Sequence

from harness.reporting import summary, wording
from harness.reporting.markdown_report import table_of
from harness.reporting.result import Result, Run, verdict_word
from harness.stats import Finding, Verdict
from harness.stats.wording import PERCENT, with_unit

SOURCES = {"replication": "Printed in the paper", "result_files": "From result files"}


def numbers(run: Run, group: str) -> list[Result]:
    return [result for result in run.results if result.group == group and not result.ladder]


def own_claims(run: Run) -> list[Result]:
    """The results of claims on the models that the paper makes them for."""
    return [r for r in run.results if r.group not in SOURCES and not r.extension]


def reproduced(run: Run) -> str:
    every = [result for group in SOURCES for result in numbers(run, group)]

    def tallies(results: Sequence[Result]) -> list[str]:
        return [summary.reproduced(r for r in results if r.group == group) for group in SOURCES]

    rows = []
    for claim, own in summary.grouped(every, lambda result: result.claim).items():
        misses = (
            f"{r.family or r.variant} on {r.model}: {r.estimate:.3g}, not {r.published:g}"
            for r in own
            if r.verdict != Verdict.SUPPORTED
        )
        rows.append([own[0].section or "", f"`{claim}`", *tallies(own), "; ".join(misses)])
    header = ["Section", "Numbers", *SOURCES.values(), "Measured, where not"]
    return table_of(header, [*rows, ["", "All", *tallies(every), ""]])


def estimates(run: Run, group: str) -> str:
    own = [result for result in own_claims(run) if result.group == group]
    kinds = [kind for kind in summary.cells(own, "ablation") if kind != summary.ONLY_COLUMN]
    rows = []
    for claim, results in summary.grouped(own, lambda result: result.claim).items():
        names = [f"`{claim}`", _quantity(results[0])]
        for family, found in summary.grouped(results, lambda result: result.family).items():
            by_kind = {result.ablation or kinds[0]: _cell(result) for result in found}
            rows.append([*names, family or "pooled", *(by_kind.get(kind, "") for kind in kinds)])
            names = ["", ""]
    return table_of(["Claim", "Quantity", "Family", *kinds], rows)


def ladders(run: Run) -> str:
    rows = []
    for result in (result for result in run.results if result.ladder):
        verdicts = {rung.choice: verdict_word(rung.finding.verdict) for rung in result.ladder}
        turns = "; ".join(f"{verdicts[choice]} at *{choice}*" for choice in result.turns_at)
        name = f"`{result.claim.removeprefix('ladder-')}` {result.family or ''}".strip()
        first = result.ladder[0].finding
        rows.append([name, _quantity(first), _cell(first), turns or "never"])
    header = ["Claim", "Quantity at the start", "Published procedure", "The verdict turns to"]
    return table_of(header, rows)


def inconclusive(run: Run) -> str:
    rows = (
        [f"`{r.claim}`", r.ablation or "", r.family or "", r.qualifier, f"{r.needed or ''}"]
        for r in own_claims(run)
        if r.undecided
    )
    return table_of(["Claim", "Ablation", "Family", "Kind", "Templates or words needed"], rows)


def by_model(run: Run) -> str:
    claims = [result for result in run.results if result.group not in SOURCES]
    table = summary.tables(Run(claims, run.paper))[-1]
    rows = ([f"`{claim}`", *(t.replace("*", r"\*") for t in rest)] for claim, *rest in table.rows)
    return table_of(table.header, rows)


def same_verdicts(run: Run, full: Iterable[Result]) -> int:
    """How many results of `--claims-full` have the verdict of the default run."""
    usual = {result.name: result.verdict for result in run.results}
    return sum(usual.get(result.name) == result.verdict for result in full)


def _cell(finding: Finding) -> str:
    if finding.estimate is None:
        return wording.verdict(finding)
    unit = finding.unit if finding.unit == PERCENT else None
    return f"{wording.verdict(finding)} {with_unit(finding.estimate, finding.interval, unit)}"


def _quantity(finding: Finding) -> str:
    return (finding.quantity or "") + f" ({finding.unit})" * bool(finding.unit)
