"""The claims of "Layer-0 Suppressors Ground Hallucination Inevitability", as tests."""
