"""Figure 6, and the patches that the paper calls H2 and H6."""

import numpy as np

from harness import Probes, Values

from .. import plots
from ..experiment import FAMILIES
from ..rules import average
from ..test_mediation import MEDIATING_LAYER
from .authors import MEDIATION_ROWS, TRIO, Authors
from .corpora import RAW, train
from .published import EXACT, LD, MEDIUM, SHARE, computed, over_rows, replicates


@replicates(MEDIUM, "figure-6-mediation", "shares")
def test_mediated_share(authors, family, compare):
    """The share of the trio's gain that is lost when head 0:2 is put back. No layer is patched."""
    gain, left = with_lead_head_back(authors, family)
    lost = 1 - left.mean() / gain.mean()
    compare(
        computed("share of the trio's gain lost with head 0:2 back", lost, len(gain)),
        SHARE,
        beside=[over_rows(gain), over_rows(left)],
    )


@replicates(MEDIUM, "figure-6-mediation", "gains")
def test_the_two_gains(authors, family, number, compare):
    """The trio's gain, and what is left of it when head 0:2 is put back."""
    gain, left = with_lead_head_back(authors, family)
    compare(over_rows(gain if number == "ablated" else left), LD)


@replicates(MEDIUM, "residual-patches", "forward")
def test_clean_into_corrupt(authors, family, compare):
    """H2: the logit difference itself after copying in the clean stream, averaged over layers."""
    texts = train(authors.folder, family, RAW)
    levels = clean_into_corrupt(authors, texts)
    compare(over_rows(average(levels)), LD, beside=clean_and_corrupt(authors, texts))


@replicates(MEDIUM, "phase-layers", "layers", costly=FAMILIES[1:])
def test_phase_layers(authors, family, compare):
    """H2: the layer at which copying in the clean stream leaves the largest logit difference."""
    texts = train(authors.folder, family, RAW)
    levels = np.mean(clean_into_corrupt(authors, texts), axis=1)
    # Where the whole stream is copied all layers tie, and rounding lets the first one win.
    best = levels.round(4).argmax()
    compare(
        computed("layer with the largest logit difference", best, len(texts)),
        EXACT,
        beside=clean_and_corrupt(authors, texts) | {"lowest": min(levels), "highest": max(levels)},
        plots=plots.curve("H2 by layer", dict(enumerate(levels)), "layer", "logit difference"),
    )


@replicates(MEDIUM, "residual-patches", "reverse")
def test_corrupt_into_clean(authors, family, number, compare):
    """H6: the logit difference after copying in the corrupt stream, and less the corrupt one."""
    texts = train(authors.folder, family)
    layer = authors.train(family).layer_like(MEDIATING_LAYER)
    (level,) = authors.with_corrupt_stream(texts, [layer])
    if number == "less-the-corrupt-level":
        less = np.asarray(authors.intact_level(texts.swapped()))
        level = (level - less).named("that logit difference, less the corrupt one", level.unit)
    compare(over_rows(level), LD, beside=clean_and_corrupt(authors, texts))


def with_lead_head_back(authors: Authors, family: str) -> tuple[Values, Values]:
    gain, left = authors.train(family, first=MEDIATION_ROWS).gains([TRIO, TRIO[1:]])
    return gain.named("the trio's gain"), left.named("gain left with head 0:2 back")


def clean_into_corrupt(authors: Authors, texts: Probes) -> list[Values]:
    return authors.with_corrupt_stream(texts.swapped(), range(authors.model.shape.layers))


def clean_and_corrupt(authors: Authors, texts: Probes) -> dict[str, object]:
    sides = {"clean": texts, "corrupt": texts.swapped()}
    return {f"{s} logit difference": over_rows(authors.intact_level(t)) for s, t in sides.items()}
