"""From scores to an estimate and its standard error. docs/intervals.md has the formulas."""
