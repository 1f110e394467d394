"""The plots of regressions: `charts` computes what is drawn, and `panels` chooses and captions it."""
