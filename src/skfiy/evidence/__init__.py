"""A run's journal, screenshots and reports, the redaction of secrets in them, and their audit."""
