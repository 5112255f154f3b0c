"""Measures skfiy beside its peers. docs/measurements.md gives the method."""
