"""Bounds and ratios on delay, loss and rate. docs/guarantees.md explains the laws."""
