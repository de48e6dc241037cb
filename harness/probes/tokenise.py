"""Probes as token ids for one model."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from harness.probes import Probe

Tokens = tuple[int, ...]


class Row(NamedTuple):
    """One probe, as the network sees it."""

    prompt: Tokens
    target: Tokens = ()
    foil: Tokens = ()
    corrupt: Tokens | None = None
    has_bos: bool = False


@dataclass(frozen=True)
class Tokeniser:
    """Turns probes into rows, refusing any that the model cannot score as written."""

    encode: Callable[[list[str]], list[list[int]]]
    bos: int | None
    prepend_bos: bool
    special: Collection[int]
    context: int
    vocabulary: int

    def rows(self, probes: Iterable[Probe]) -> list[Row]:
        probes = list(probes)
        texts = list(dict.fromkeys(text for probe in probes for text in _texts(probe)))
        encoded = dict(zip(texts, self.encode(texts) if texts else [], strict=True))
        rows = [self._row(probe, encoded) for probe in probes]
        for probe, row in zip(probes, rows, strict=True):
            self._check(probe, row)
        return rows

    def _row(self, probe: Probe, encoded: dict[str, list[int]]) -> Row:
        def prompt_ids(prompt: str | Tokens) -> Tokens:
            if not isinstance(prompt, str):
                return prompt
            ids = tuple(encoded[prompt])
            if self.prepend_bos and self.bos is not None and ids[:1] != (self.bos,):
                return (self.bos, *ids)
            return ids

        def answer_ids(answer: str | Tokens) -> Tokens:
            if not isinstance(answer, str):
                return answer
            # Encoded alone, an answer may gain or lose a leading-space token.
            stem, whole = encoded[f"{probe.prompt}"], encoded[f"{probe.prompt}{answer}"]
            if whole[: len(stem)] != stem or len(whole) == len(stem):
                raise probe.refusal(
                    f"this tokenizer merges the answer {answer!r} with the end of its prompt; "
                    "move the shared characters into the answer"
                )
            return tuple(whole[len(stem) :])

        prompt = prompt_ids(probe.prompt)
        corrupt = None if probe.corrupt is None else prompt_ids(probe.corrupt)
        # Any special token that opens a prompt does BOS's work, as a related model's BOS does.
        has_bos = bool(prompt) and (prompt[0] == self.bos or prompt[0] in self.special)
        return Row(prompt, answer_ids(probe.target), answer_ids(probe.foil), corrupt, has_bos)

    def _check(self, probe: Probe, row: Row) -> None:
        if not row.prompt:
            raise probe.refusal("the prompt has no tokens")
        if row.target == row.foil and probe.target != probe.foil:
            raise probe.refusal("target and foil are the same tokens for this model")
        prompt_length = max(len(row.prompt), len(row.corrupt or ()))
        length = prompt_length + max(len(row.target), len(row.foil)) - 1
        if length > self.context:
            raise probe.refusal(
                f"the prompt needs {length} tokens, and the model's context holds {self.context}"
            )
        ids = (*row.prompt, *row.target, *row.foil, *(row.corrupt or ()))
        if min(ids) < 0 or max(ids) >= self.vocabulary:
            raise probe.refusal(f"a token id is outside the model's 0 to {self.vocabulary - 1}")


def _texts(probe: Probe) -> list[str]:
    if not isinstance(probe.prompt, str):
        return []
    texts = [probe.prompt, f"{probe.prompt}{probe.target}", f"{probe.prompt}{probe.foil}"]
    return texts if probe.corrupt is None else [*texts, f"{probe.corrupt}"]
