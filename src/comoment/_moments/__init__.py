"""The summary: accumulate, merge, select and save."""
