"""Runs, and the one guarded step that every action goes through."""
