"""Observations, verdicts, result files and reports."""
