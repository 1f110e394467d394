"""Least squares from a summary."""
