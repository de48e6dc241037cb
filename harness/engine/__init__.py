"""Models, interventions and the packed forward pass."""
