"""Scripted solutions to MiniWoB++ (Farama Foundation, MIT). See docs/measurements.md."""
