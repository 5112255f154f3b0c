"""Sequences of steps, played through the guard."""
