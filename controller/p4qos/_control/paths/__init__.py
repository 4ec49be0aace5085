"""Divides each path budget among the hops, and moves it to those that need it."""
