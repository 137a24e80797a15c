"""Judges solutions, untouched cells, other right answers and mutations. See docs/benchmarks.md."""
