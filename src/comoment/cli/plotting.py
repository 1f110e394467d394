"""The flags of a command that draw its result."""

import os
from dataclasses import dataclass
from typing import Annotated, Any

from comoment._errors import ComomentError
from comoment.cli.flags import Option
from comoment.cli.inputs import Text

_FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True)
class Plotting:
    heading = "Output"

    plot: Annotated[Text, Option(metavar="FILE.png", help="Draw the result as .png, .svg or .pdf.")] = None
    panels: Annotated[
        Text, Option(metavar="KINDS", help="What --plot draws. For one fit, such as effects,leverage,order.")
    ] = None
    plot_terms: Annotated[Text, Option(metavar="TERMS", help="The predictors that --plot draws.")] = None

    @property
    def _format(self) -> str:
        return os.path.splitext(self.plot or "")[1][1:].lower()

    @property
    def _kinds(self) -> list[str] | None:
        return None if self.panels is None else [kind.strip() for kind in self.panels.split(",")]

    @property
    def takes_at(self) -> bool:
        return not {"effects", "means"}.isdisjoint(self._kinds or ())

    @property
    def takes_time(self) -> bool:
        return "order" in (self._kinds or ())

    def check(self) -> None:
        """Refuse a flag that would be ignored, before the data is read."""
        if self.plot is None and (self.panels, self.plot_terms) != (None, None):
            raise ComomentError("--panels and --plot-terms belong to --plot. Add that, or leave them out.")
        if self.plot is not None and self._format not in _FORMATS:
            raise ComomentError(
                f"--plot writes a picture, so name a .png, .svg or .pdf file, not {self.plot}."
            )

    def write(
        self, result: Any, overwrite: bool, at: dict[str, list[str]] | None = None, time: str | None = None
    ) -> None:
        if self.plot is None:
            return
        from comoment._files import writing

        figure = result.plot(
            self._kinds,
            terms=self.plot_terms,
            at=at if at and self.takes_at else None,
            time=time if self.takes_time else None,
        )
        with writing(self.plot, overwrite=overwrite) as file:
            figure.savefig(file, format=self._format, dpi=160)
