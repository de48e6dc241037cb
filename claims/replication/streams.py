"""Copying whole residual streams between the authors' clean and corrupt batches."""

import numpy as np

from harness import Intact, Patch, Probes, Site

from .corpora import padded


def patched(model, texts, layers):
    """``[layer, row]``: the logit difference once the corrupt batch's residual stream is copied in.

    Each batch has a width of its own, and only the columns that both have are copied.
    """
    into, donors = (padded(side, model.tokenizer) for side in (texts, texts.swapped()))
    width, donor_width = len(into.rows[0].prompt), len(donors.rows[0].prompt)
    # The engine wants equal lengths; what follows the copied columns cannot reach them.
    fitted = [(row.prompt + row.prompt[-1:] * width)[:width] for row in donors]
    columns = zip(*((row.prompt, row.target, row.foil) for row in into), strict=True)
    rows = Probes.from_tokens(*columns, corrupts=fitted)
    shared = range(min(width, donor_width))
    patches = [Patch(Site("resid_post", layer), positions=shared) for layer in layers]
    return np.array([m.logit_diff for m in model.measure(rows, patches, metrics=["logit_diff"])])


def intact_level(model, texts):
    (intact,) = model.measure(padded(texts, model.tokenizer), [Intact()], metrics=["logit_diff"])
    return intact.logit_diff.mean()
