"""From scores to an importance and its standard error. docs/permutation.md has the formulas."""
