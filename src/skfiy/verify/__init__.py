"""Books a shared test machine, and measures a native app's CPU and memory use on it."""
