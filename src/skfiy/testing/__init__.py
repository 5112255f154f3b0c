"""Tests an app: scenarios, the sweep, export, replay, grading and the demo."""
