"""This machine: the state folder, connections to the daemon, child processes and desktops."""
