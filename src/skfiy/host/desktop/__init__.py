"""Desktops: whether one is ready for a run, its lock, and private desktops on Linux."""
