"""Figure 6, and the patches that the paper calls H2 and H6."""

from harness.reporting.plots import Curves

from ..depth import same_depth
from ..test_mediation import MEDIATING_LAYER
from ..trial import FAMILIES
from .authors import MEDIATION_ROWS, TRIO
from .corpora import RAW, train
from .published import EXACT, LD, MEDIUM, SHARE, replicates
from .streams import intact_level, patched


def reinstated(authors, family):
    """The intact logit difference, the trio's gain, and the gain left with the lead head back."""
    trial = authors.train(family, first=MEDIATION_ROWS)
    intact, _ = trial.outcomes(TRIO)
    return intact.logit_diff, *trial.gains([TRIO, TRIO[1:]])


@replicates(MEDIUM, "figure-6-mediation", "shares")
def test_mediated_share(authors, family, compare):
    """The share of the trio's gain that is lost when head 0:2 is put back. No layer is patched."""
    intact, gain, left = reinstated(authors, family)
    levels = {"intact LD": intact, "trio ablated": intact + gain, "0:2 put back": intact + left}
    beside = {name: level.mean() for name, level in levels.items()}
    compare(1 - left.mean() / gain.mean(), SHARE, len(gain), beside=beside)


@replicates(MEDIUM, "figure-6-mediation", "gains")
def test_the_two_gains(authors, family, number, compare):
    """The trio's gain, and what is left of it when head 0:2 is put back."""
    _, gain, left = reinstated(authors, family)
    compare({"ablated": gain, "reinstated": left}[number].mean(), LD, len(gain))


def clean_into_corrupt(model, folder, family):
    """The rows, and the mean logit difference after patching each layer."""
    texts = train(folder, family, RAW)
    return texts, patched(model, texts.swapped(), range(model.shape.layers)).mean(axis=1)


@replicates(MEDIUM, "residual-patches", "forward")
def test_clean_into_corrupt(model, paper_data, family, compare):
    """H2: the logit difference itself after copying in the clean stream, averaged over layers."""
    texts, levels = clean_into_corrupt(model, paper_data, family)
    beside = {"clean": intact_level(model, texts), "corrupt": intact_level(model, texts.swapped())}
    compare(levels.mean(), LD, len(texts), beside=beside)


@replicates(MEDIUM, "phase-layers", "layers", costly=FAMILIES[1:])
def test_phase_layers(model, paper_data, family, compare):
    """H2: the layer at which copying in the clean stream leaves the largest logit difference."""
    texts, levels = clean_into_corrupt(model, paper_data, family)
    plot = Curves("H2 by layer", range(len(levels)), {family: levels}, "layer", "logit difference")
    beside = {"clean": intact_level(model, texts), "lowest": levels.min(), "highest": levels.max()}
    # Where the whole stream is copied all layers tie, and rounding lets the first one win.
    compare(levels.round(4).argmax(), EXACT, len(texts), beside=beside, plots=[plot])


@replicates(MEDIUM, "residual-patches", "reverse")
def test_corrupt_into_clean(model, paper_data, family, number, compare):
    """H6: the logit difference after copying in the corrupt stream, and less the corrupt one."""
    texts = train(paper_data, family)
    level = patched(model, texts, [same_depth(MEDIATING_LAYER, model)]).mean()
    clean, corrupt = intact_level(model, texts), intact_level(model, texts.swapped())
    measured = {"corrupt-into-clean": level, "less-the-corrupt-level": level - corrupt}[number]
    compare(measured, LD, len(texts), beside={"clean": clean, "corrupt": corrupt})
