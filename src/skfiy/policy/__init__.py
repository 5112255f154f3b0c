"""Decides which actions are allowed, which need approval, and which are denied."""
