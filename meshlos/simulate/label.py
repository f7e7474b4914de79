"""The words by which a simulated capture owns up to it."""

SIMULATED_LABEL = "simulated by meshlos"
