"""Rows from any source, as batches of named columns."""
