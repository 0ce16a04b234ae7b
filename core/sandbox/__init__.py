"""Where model-written code runs, and what it and the file tools can reach."""
