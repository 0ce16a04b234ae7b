"""What a column's values tell: their types and forms, its ids, and likely placeholders."""
