"""The `comoment` command."""
