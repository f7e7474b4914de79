"""Find terrain pieces and models in a levelled surface."""
