"""The one way out for the sandbox and the browser, and web search."""
