"""The background process that keeps runs open between commands."""
