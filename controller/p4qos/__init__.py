"""Measurable guarantees on delay, loss and rate for traffic classes on a P4 switch."""
