"""The pet's skins: their manifest format, their store, and their import from an image."""
