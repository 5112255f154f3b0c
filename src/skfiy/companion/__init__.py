"""The desktop pet with its skins and its background agent, and the dashboard."""
