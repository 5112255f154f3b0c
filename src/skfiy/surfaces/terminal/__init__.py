"""The terminal surface: a shell in a tmux server that belongs to the run."""
