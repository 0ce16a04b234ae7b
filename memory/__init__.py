"""Everything that Worktop stores, in SQLite."""
