"""Runs a scenario on a target: in Mininet, or on the virtual clock."""
