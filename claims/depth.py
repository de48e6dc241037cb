"""The paper names layers of GPT-2 Medium; other models use the same relative depth."""

PAPERS_LAYERS = 24


def same_depth(layer, model):
    return layer * model.shape.layers // PAPERS_LAYERS
