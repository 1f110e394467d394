"""The language of formulas, conditions and hypotheses."""
