"""Physical sight, by casting rays at each thing's own shape."""
