"""The public functions: source, then moments, then analysis."""
