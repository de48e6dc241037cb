"""One claim's result on one model."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from harness.reporting.plots import Plot
from harness.stats.finding import Finding, Verdict

GROUPS = ("headline", "rival", "other", "replication")
JUDGED = (Verdict.SUPPORTED, Verdict.REFUTED, Verdict.INCONCLUSIVE)


class Key(NamedTuple):
    """What a model's ledger files a result under."""

    claim: str
    ablation: str | None
    family: str | None
    variant: str | None
    depth: str
    overrides: str | None

    @property
    def test(self) -> tuple[str | None, ...]:
        """The part that says which test it is, however it was run."""
        return self[:4]

    def __str__(self) -> str:
        return " ".join(filter(None, self.test))


@dataclass(frozen=True)
class Rung:
    """One step of a ladder: the choice that it changes, and what is found after the change."""

    choice: str
    finding: Finding


@dataclass(frozen=True, kw_only=True)
class Result(Finding):
    """A finding, and all that a reader needs to place it. docs/ci.md lists the fields."""

    claim: str
    model: str
    ablation: str | None = None
    family: str | None = None
    variant: str | None = None
    depth: str = "default"
    overrides: str | None = None

    statement: str = ""
    section: str | None = None
    group: str = "other"
    extension: bool = False
    test: str = ""
    order: int = 0
    command: str = ""

    published: float | None = None
    beside: dict[str, str] = field(default_factory=dict)
    plots: tuple[Plot, ...] = ()
    ladder: tuple[Rung, ...] = ()
    turns_at: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    inputs: dict[str, str] = field(default_factory=dict)

    ledger: Literal["as recorded", "not recorded", "changed", "gone"] = "not recorded"
    change: str | None = None

    @classmethod
    def unjudged(cls, reason: str = "", **fields: Any) -> "Result":
        return cls(Verdict.NOT_RUN, None, None, 0, reason, "", **fields)

    @property
    def key(self) -> Key:
        return Key(*(getattr(self, name) for name in Key._fields))

    @property
    def name(self) -> str:
        return f"{self.key} on {self.model}"

    @property
    def word(self) -> str:
        """The verdict, unless the news is that it differs from the ledger."""
        return "CHANGED" if self.change else verdict_word(self.verdict)


RESULT = TypeAdapter(Result)


def verdict_word(verdict: Verdict) -> str:
    return verdict.upper().replace("-", " ")
