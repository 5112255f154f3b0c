"""The dashboard: a web server on loopback that shows the runs and state in skfiy's home."""
