"""The ways to call skfiy: the command line, MCP, the Python API and the pytest plugin."""
