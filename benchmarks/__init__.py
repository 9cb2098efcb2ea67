"""Measurements behind docs/results.md and docs/performance.md."""
