"""Checks an installation of skfiy: `status`, `doctor` and the smoke tests."""
