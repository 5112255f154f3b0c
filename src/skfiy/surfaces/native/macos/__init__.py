"""The macOS backend. Its `accessibility` module also runs on Linux, where it is tested."""
