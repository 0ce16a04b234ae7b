"""Glyphs put together by their places: into letters, fractions, lines and the order of reading."""
