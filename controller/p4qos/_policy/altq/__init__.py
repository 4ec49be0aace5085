"""Imports an ALTQ JoBS configuration."""
