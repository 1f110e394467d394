"""Worked solutions in exact arithmetic, as steps that know no language and no output format."""
