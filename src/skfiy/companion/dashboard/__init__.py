"""The dashboard: a server on loopback that shows what the state folder holds."""
