"""`skfiy setup`, which registers skfiy with an MCP client. It is not offered as a tool."""
