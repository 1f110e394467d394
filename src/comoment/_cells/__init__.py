"""What the cells of a table say: one grammar of numbers and dates for files, queries and printed tables."""
