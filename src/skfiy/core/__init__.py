"""Runs, and the one loop that every action goes through."""
