"""The test matrix: an MCP client that is handed a server and a file of cases, and knows no tool set."""
