"""The parts that pictures are made of, each drawn on a sheet."""
