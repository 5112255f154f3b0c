"""The background agent. A provider proposes, and the guard does the rest."""
