"""What the ledger keeps of a result."""

from dataclasses import fields
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat

from harness.digest import fingerprint
from harness.reporting.result import Key, Number, Result, Rung, turns
from harness.stats.finding import Finding, RefutedAs, Undecided, Verdict

DIGITS, P_DIGITS = 6, 2
# Written even when empty, since programs that read format 1 count on them.
_FORMAT_1_FIELDS = (*Key._fields, "verdict", "estimate", "interval", "n")
EXPLANATIONS = (
    *("statement", "section", "extension", "parameters"),
    *("reason", "refuted_as", "undecided", "needed"),
)


class RecordedNumber(BaseModel, frozen=True, extra="allow"):
    estimate: int | FiniteFloat | None = None
    interval: tuple[FiniteFloat, FiniteFloat] | None = None
    unit: str | None = None
    sampled: bool = False

    def known_fields(self, kind: type[Number | Finding]) -> dict[str, Any]:
        return {f.name: vars(self)[f.name] for f in fields(kind) if f.name in vars(self)}


class RecordedFinding(RecordedNumber, frozen=True):
    """Every field of a finding but those that only explain the others, such as its reason."""

    verdict: Verdict
    n: int = 0
    clusters: int | None = None
    by_template: bool = False
    quantity: str | None = None
    rule: str | None = None
    thresholds: tuple[FiniteFloat, ...] = ()
    p_for: FiniteFloat | None = None
    p_against: FiniteFloat | None = None
    parts: dict[str, RecordedFinding] = {}

    @property
    def may_jump(self) -> bool:
        return self.sampled or any(part.may_jump for part in self.parts.values())

    def as_finding(self) -> Finding:
        parts = {name: part.as_finding() for name, part in self.parts.items()}
        own: dict[str, Any] = {"reason": "", "rule": self.rule or "", "parts": parts}
        return Finding(**self.known_fields(Finding) | own)


class Record(RecordedFinding, frozen=True):
    """One entry. docs/ci.md explains the fields."""

    claim: str
    ablation: str | None = None
    family: str | None = None
    variant: str | None = None
    depth: Literal["default", "full"] = "default"
    overrides: str | None = None

    published: FiniteFloat | None = None
    heads: tuple[str, ...] = ()
    beside: dict[str, RecordedNumber] = {}
    ladder: tuple[tuple[str, RecordedFinding], ...] = ()
    grid: dict[str, RecordedFinding] = {}

    # These explain the others. They are never compared, and let the ledger be read on its own.
    statement: str = ""
    section: str | None = None
    extension: bool = False
    parameters: dict[str, str] = {}
    reason: str = ""
    refuted_as: RefutedAs | None = None
    undecided: Undecided | None = None
    needed: int | None = None

    file: str = ""
    test: str | None = None
    markers: tuple[str, ...] = ()
    inputs: dict[str, str] = {}

    @classmethod
    def of(cls, result: Result) -> Record:
        numbers = {name: n for name, n in result.beside.items() if isinstance(n, Number)}
        return cls(
            **result.key._asdict(),
            **_finding_fields(result),
            published=_rounded(result.published),
            heads=result.heads,
            beside={name: RecordedNumber(**_number_fields(n)) for name, n in numbers.items()},
            ladder=tuple((rung.choice, _recorded(rung.finding)) for rung in result.ladder),
            grid={f"{cell.row}, {cell.column}": _recorded(cell.finding) for cell in result.grid},
            **{name: getattr(result, name) for name in EXPLANATIONS},
            file=result.file,
            test=result.test.partition("::")[2],
            markers=result.markers,
            inputs={name: fingerprint(value)[:6] for name, value in result.inputs.items()},
        )

    @property
    def key(self) -> Key:
        return Key.of(self)

    @property
    def is_whole(self) -> bool:
        """False for an entry that was recorded in format 1, and has not run under an update."""
        return self.rule is not None

    def as_result(self, model: str, **placing: Any) -> Result:
        """The result as far as the ledger has it: without plots, or the reasons of its parts."""
        same = (*Key._fields, *EXPLANATIONS, "published", "heads", "file", "markers")
        rungs = tuple(Rung(choice, rung.as_finding()) for choice, rung in self.ladder)
        return Result(
            **vars(self.as_finding()) | {name: getattr(self, name) for name in same},
            **placing,
            model=model,
            beside={name: Number(**n.known_fields(Number)) for name, n in self.beside.items()},
            ladder=rungs,
            turns_at=turns(rungs),
            ledger="as recorded",
        )

    def as_json(self) -> dict[str, Any]:
        first = self.model_dump(mode="json", include=set(_FORMAT_1_FIELDS))
        rest = self.model_dump(mode="json", exclude_defaults=True)
        place = {"file": self.file, "inputs": self.inputs}
        return {name: first[name] for name in _FORMAT_1_FIELDS} | rest | place


def _recorded(finding: Finding) -> RecordedFinding:
    return RecordedFinding(**_finding_fields(finding))


def _finding_fields(finding: Finding) -> dict[str, Any]:
    return _number_fields(finding) | {
        "verdict": finding.verdict,
        "n": finding.n,
        "clusters": finding.clusters,
        "by_template": finding.by_template,
        "quantity": finding.quantity,
        "rule": finding.rule,
        "thresholds": tuple(map(_rounded, finding.thresholds)),
        "p_for": _rounded(finding.p_for, P_DIGITS),
        "p_against": _rounded(finding.p_against, P_DIGITS),
        "parts": {name: _recorded(part) for name, part in finding.parts.items()},
    }


def _number_fields(number: Finding | Number) -> dict[str, Any]:
    return {
        "estimate": _rounded(number.estimate),
        "interval": number.interval and tuple(map(_rounded, number.interval)),
        "unit": number.unit,
        "sampled": number.sampled,
    }


def _rounded(number: float | None, digits: int = DIGITS) -> float | None:
    return number if number is None or isinstance(number, int) else float(f"{number:z.{digits}g}")
