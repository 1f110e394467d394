"""Canonical correlation analysis from a summary."""
