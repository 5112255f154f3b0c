"""Decides from a step's recorded facts whether its control worked, using no browser or clock."""
