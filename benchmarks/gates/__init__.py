"""Measures the gate on the control labels of real apps, in each language that it knows."""
