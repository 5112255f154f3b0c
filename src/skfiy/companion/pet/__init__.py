"""The desktop pet. It shows the daemon's activity, and sends the user's requests and decisions."""
