"""A batch of rows as numeric columns."""
