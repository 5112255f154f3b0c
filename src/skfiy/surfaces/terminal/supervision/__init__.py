"""Reports on a tmux session that is not skfiy's, and never changes it."""
