"""Shared test fixtures: a site on loopback, a private desktop and the real command line."""
