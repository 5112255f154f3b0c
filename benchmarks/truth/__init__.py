"""Measures how often the web judge is wrong. docs/measurements.md gives the method."""
