"""Outside tools: the MCP servers that an owner has configured."""
