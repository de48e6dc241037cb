"""The smallest effects that count. They are fixed before measuring, and never moved."""

LD_MARGIN = 0.05
ENTROPY_MARGIN = 0.1  # Nats; for log-probabilities too.
BRIER_MARGIN = 0.005
RATE_MARGIN = 0.02

# The paper's 67%, give or take 15 points.
TWO_THIRDS = (0.52, 0.82)
