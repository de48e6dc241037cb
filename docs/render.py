"""Write findings.md and the README's summary from the ledger: python -m docs.render

The template's prose names the verdict that it relies on, so it cannot outlive that verdict.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from claims.experiment import FAMILIES
from docs import tables
from harness.bundle import BUNDLE
from harness.entries import read_entries
from harness.ledger.store import Ledger
from harness.paper import Paper
from harness.reporting import summary, wording
from harness.reporting.markdown_report import overview_blocks
from harness.reporting.overview import Overview
from harness.reporting.result import Number, Result, Run
from harness.stats import Finding

MEDIUM = "gpt2-medium"
COLUMNS = (None, "folded-zero", "zero", "mean")
SUMMARY = re.compile(r"(?<=<!-- summary -->\n).*?(?=<!-- end of summary -->)", re.DOTALL)


class Outdated(Exception):
    """The ledger no longer bears out a sentence of the template."""


class Findings:
    def __init__(self, folder: Path) -> None:
        paper = Paper.read(BUNDLE / "claims/paper.toml")
        models = read_entries(BUNDLE / "fixtures/models.toml")
        self.ledgers = {model: Ledger(folder, model) for model in models}
        every = [r for ledger in self.ledgers.values() for r in ledger.results(paper)]
        every.sort(key=lambda result: (result.claim, COLUMNS.index(result.ablation)))
        self.run = Run([r for r in every if r.depth == "default" and not r.overrides], paper)
        self.full = [r for r in every if r.depth == "full" and not r.overrides]

    def one(self, claim: str, verdict: str, family: str | None = None, **case: str) -> Result:
        """On Medium and under the paper's ablation, unless `case` says otherwise."""
        wanted = {"claim": claim, "family": family, "model": MEDIUM} | case
        found = [r for r in self.run.results if wanted.items() <= vars(r).items()]
        own = [r for r in found if r.ablation == self.run.paper.own_column] or found
        if [result.verdict for result in own] != [verdict]:
            raise Outdated(f"The prose needs {wanted} to be {verdict}.")
        return own[0]

    def each(
        self, claim: str, verdict: str, families: Iterable[str] = FAMILIES, **case: str
    ) -> list[Result]:
        return [self.one(claim, verdict, family, **case) for family in families]

    def grid(self, result: Result, cell: str) -> Any:
        return self.ledgers[result.model].records[result.key].grid[cell]


def holds(*conditions: object) -> str:
    if not all(conditions):
        raise Outdated(f"The prose needs each of these to be true: {conditions}.")
    return ""


def size(shown: Finding | Number, sign: str = "+") -> str:
    """Two digits, without the sign, which the words around it give."""
    holds(shown.estimate is not None and (shown.estimate > 0) == (sign == "+"))
    return f"{abs(shown.estimate or 0):#.2g}".rstrip(".")


def sizes(several: Iterable[Finding], sign: str = "+") -> str:
    lowest, *_, highest = sorted(several, key=lambda finding: abs(finding.estimate or 0))
    return " to ".join(dict.fromkeys(size(end, sign) for end in (lowest, highest)))


def percent(shown: Finding | Number, plus: Finding | Number | None = None) -> str:
    return f"{sum(one.estimate or 0 for one in (shown, plus) if one):.0%}"


def pages(folder: Path = BUNDLE / "claims/ledger") -> dict[Path, str]:
    findings, readme = Findings(folder), BUNDLE / "README.md"
    environment = Environment(loader=FileSystemLoader(BUNDLE / "docs"), undefined=StrictUndefined)
    environment.filters.update(size=size, sizes=sizes, percent=percent, number=wording.number)
    text = environment.get_template("findings.md.jinja").render(
        run=findings.run,
        full=findings.full,
        one=findings.one,
        each=findings.each,
        grid=findings.grid,
        holds=holds,
        tables=tables,
        summary=summary,
    )
    lead = "\n\n".join(overview_blocks(Overview(findings.run))) + "\n"
    return {
        BUNDLE / "docs/findings.md": text + "\n",
        readme: SUMMARY.sub(lambda _: lead, readme.read_text(encoding="utf-8")),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
