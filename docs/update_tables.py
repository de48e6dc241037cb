"""Rewrite the tables of findings.md from JSON reports: python docs/update_tables.py FILE..."""

import json
import re
import sys
from pathlib import Path

from tabulate import tabulate

from harness.reporting import summary, wording
from harness.reporting.result import JUDGED, RESULT, verdict_word

PAGE = Path(__file__).with_name("findings.md")


def cell(result):
    return f"{verdict_word(result.verdict)} {wording.estimate(result.estimate, result.interval)}"


def reproduced(results):
    numbers = [r for r in results if r.group == "replication" and not r.ladder]
    rows = []
    for claim, group in summary.grouped(numbers, lambda r: r.claim).items():
        missed = [r for r in group if r.verdict != "supported"]
        notes = (
            f"{r.family or r.variant} on {r.model}: {r.estimate:.3f}, not {r.published:g}"
            for r in missed
        )
        count = f"{len(group) - len(missed)} of {len(group)}"
        rows.append([group[0].section, f"`{claim}`", count, "; ".join(notes)])
    return ["Section", "Numbers", "Reproduced", "Measured, where not"], rows


def estimates(results, group):
    own = [r for r in results if r.group == group and not r.extension]
    kinds = [kind for kind in summary.cells(own) if kind != summary.NO_ABLATION]
    rows = []
    for (claim, family), found in summary.grouped(own, lambda r: (r.claim, r.family)).items():
        by_kind = {r.ablation or kinds[0]: cell(r) for r in found}
        rows.append([f"`{claim}`", family or "all", *(by_kind.get(kind, "") for kind in kinds)])
    return ["Claim", "Family", *kinds], rows


def ladders(results):
    rows = []
    for result in results:
        if result.ladder:
            verdicts = {rung.choice: verdict_word(rung.finding.verdict) for rung in result.ladder}
            turns = "; ".join(f"{verdicts[choice]} at *{choice}*" for choice in result.turns_at)
            name = f"`{result.claim.removeprefix('ladder-')}` {result.family or ''}"
            rows.append([name, cell(result.ladder[0].finding), turns or "never"])
    return ["Claim", "Published procedure", "The verdict turns to"], rows


def by_model(results):
    table = summary.tables([r for r in results if r.group != "replication"])[-1]
    rows = [
        [f"`{claim}`", *(text.replace("*", r"\*") for text in rest)] for claim, *rest in table.rows
    ]
    return table.header, rows


def main(files):
    raw = (result for file in files for result in json.loads(Path(file).read_bytes())["results"])
    results = summary.in_reading_order(
        r for r in map(RESULT.validate_python, raw) if r.verdict in JUDGED
    )
    tables = {
        "reproduced": reproduced(results),
        "headline": estimates(results, "headline"),
        "ladders": ladders(results),
        "rival": estimates(results, "rival"),
        "models": by_model(results),
    }

    def fill(marker):
        header, rows = tables[marker[2]]
        table = re.sub("  +", " ", tabulate(rows, header, "github", disable_numparse=True))
        return f"{marker[1]}\n{re.sub('---+', '---', table)}\n"

    text = re.sub(r"(<!-- table: (\w+) -->)\n(?:\|.*\n)*", fill, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
