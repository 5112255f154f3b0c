"""Evaluations of agents: apps with planted bugs, prompts, and the expected results."""
