"""Runs, comparisons and sweeps of scenarios, and captures put through the switch."""
