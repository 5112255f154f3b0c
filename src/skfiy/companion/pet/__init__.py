"""The desktop pet. It shows what the daemon tells it, and passes on what its person decides."""
