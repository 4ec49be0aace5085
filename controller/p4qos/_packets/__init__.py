"""Frames: captures, the reference parser and open-loop sources."""
