"""Pure work on text: encodings, lines, pages, search and the matching of patches."""
