"""What each claim's quantity would be if the paper were right, and if there were nothing."""

from typing import NamedTuple

GAIN, ENTROPY = (0.40 + 0.85) / 2, -(2.4 + 3.8) / 2
MEDIUM = {"0:2": 0.41, "0:4": 0.13, "0:7": 0.12}
PAIRS = {"0:2+0:4": 0.556, "0:2+0:7": 0.550, "0:4+0:7": 0.253}
TRIO = 0.66  # The mean of Table 1, as the values above are means over tasks.
SMALL = {"0:2": 0.38, "0:4": 0.12, "0:7": 0.11}
SMALL |= {f"the lead of 0:2 over {head}": SMALL["0:2"] - SMALL[head] for head in ("0:4", "0:7")}


class Effect(NamedTuple):
    """`right` and `wrong` are numbers, or tables by a part's name, its first word or its last.

    A share is one of the gain `whole`. An effect that is not `published` is what the paper's words
    imply.
    """

    right: object
    wrong: object = 0
    whole: float = GAIN
    published: bool = True

    def of(self, part, is_right):
        value = self.right if is_right else self.wrong
        if not isinstance(value, dict):
            return value
        return next(value[key] for key in (part, part.split()[0], part.split()[-1]) if key in value)

    def __str__(self):
        def span(value):
            ends = sorted({*value.values()} if isinstance(value, dict) else {value})
            return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (ends[0], ends[-1])))

        return span(self.right) + " *" * (not self.published) + f" / {span(self.wrong)}"


def implied(right, wrong=0, **more):
    return Effect(right, wrong, published=False, **more)


def over(gains):
    return {heads: TRIO - gain for heads, gain in gains.items()}


# A claim that is not listed has no published effect, and gets four times its negligible size.
EFFECTS = {
    **dict.fromkeys(["logit-diff-gain", "effect-size", "tail-percentile"], Effect(GAIN)),
    **dict.fromkeys(["tail-gap", "motif-across-models", "beyond-random-direction"], Effect(GAIN)),
    **dict.fromkeys(["entropy-sign", "entropy-size", "entropy-tail"], Effect(ENTROPY)),
    "scale-persistence": Effect(SMALL),
    "mediation-67": Effect(0.67, whole=MEDIUM["0:2"]),
    "lead-head-share": Effect(0.67, whole=0.40),
    "calibration-gain": Effect({"Brier score": -0.009, "log loss": -0.038}),
    "beyond-temperature": Effect({"logit difference": GAIN, "Brier score": -0.009}),
    "repairs-errors": Effect(GAIN),
    "removal-not-injection": implied(
        {"true zero": 1, "resample": 1, "the constant alone": 0},
        {"true zero": 0, "resample": 0, "the constant alone": 1},
    ),
    "attractor": Effect(-0.93),
    "acts-early": implied(1),
    "pair-tail": Effect(PAIRS),
    "pairs-near-trio": Effect({pair: PAIRS[pair] / TRIO for pair in list(PAIRS)[:2]}, whole=TRIO),
    "trio-largest": Effect(over(PAIRS)),
    "heads-cooperate": Effect(over(MEDIUM)),
    **dict.fromkeys(["top-three", "each-head-significant"], Effect(MEDIUM)),
    "cross-task-ranks": Effect((0.52 + 0.97) / 2),
    "span-recovery": Effect((0.14 + 0.22) / 2, 1, whole=MEDIUM["0:2"]),
    "hedge-enrichment": Effect(1.22),
    "booster-enrichment": Effect(4.29),
    "others-not-enriched": Effect(0, {"hedges": 1.22, "boosters": 4.29}),
    "boosts-hedge-words": implied(0.2, -0.2),
    "steering-modulates": Effect({"taking it away": 0.002, "adding it": -0.002}),
    "steering-spares-negation": implied(-0.002, 0.002),
    "activation-entropy-falls": Effect(
        {"full": -160.7, "diagonal": -195.3, "subspace": -0.16, "per token": -203.8}
    ),
    # As a place among the rivals, from 0 at their lowest to 1 at their highest.
    "activation-entropy-ordinary": implied(0.5, -0.5),
    "ov-overlap": implied(0, 1),
}
