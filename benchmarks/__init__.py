"""Compares skfiy with similar tools. docs/measurements.md describes the method."""
