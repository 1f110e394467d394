"""The flags of `comoment regress` that interpret the fit."""

from dataclasses import dataclass
from typing import Annotated, Any

from comoment._errors import ComomentError
from comoment.cli.flags import Option


@dataclass(frozen=True)
class Interpreting:
    heading = "Interpreting the fit"

    anova: Annotated[bool, Option("--anova", "--term-tests", help="Also test each whole term.")] = False
    type: Annotated[
        int | None, Option(metavar="1|2|3", help="The sums of squares of --anova. Default: 2.")
    ] = None

    def check(self) -> None:
        """Refuse a flag that would be ignored, before the data is read."""
        if self.type is not None and not self.anova:
            raise ComomentError("--type belongs to --anova. Add that, or leave it out.")

    def results(self, fit: Any) -> dict[str, Any]:
        found = {}
        if self.anova:
            found["term_tests"] = fit.term_tests(2 if self.type is None else self.type)
        return found
