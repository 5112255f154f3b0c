"""Skins of the pet: their manifests, where they are kept, and their import."""
