"""The background agent. A model proposes each move, which then passes the usual gates."""
