"""Turns the journal of a run into a test."""
