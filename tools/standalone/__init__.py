"""Builds dist/skfiy, which includes its own Python. `scripts/build` runs this package."""
