"""How this installation is. Everything here only reads."""
