"""What works beside a person: the pet, its background agent and skins, and the dashboard."""
