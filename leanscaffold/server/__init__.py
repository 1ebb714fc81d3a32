"""The HTTP and MCP servers. They need the packages of the extra `server`."""
