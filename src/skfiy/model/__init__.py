"""The data types that the packages share. Nothing here does I/O."""
