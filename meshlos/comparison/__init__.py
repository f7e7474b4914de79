"""True sight beside rulings: shots, causes, maps and audits."""
