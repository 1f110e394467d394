"""The rows that a plot draws, and what its caption says about them."""

from comoment._design import sample as sampling
from comoment._design.sample import Sample
from comoment._design.study import Study
from comoment._errors import ComomentError
from comoment._report.plots.request import Request


def rows_to_draw(request: Request, study: Study) -> Sample | None:
    """The study's sample, read once however many panels use it; None, with the reason, if there is none."""
    return request.once(id(study), lambda: _read(request, study))


def _read(request: Request, study: Study) -> Sample | None:
    if not request.sample or not sampling.has_rows(study):
        unread = (
            f", since {study.source.label} cannot be read again here"
            if study.source and request.sample
            else ""
        )
        request.say(
            f"Drawn from means and covariances alone{unread}: there are no rows, so no points or residuals."
        )
        return None
    try:
        drawn = sampling.sample(study, int(request.sample), int(request.seed))
    except (ComomentError, OSError) as error:  # the fit still stands when its file has moved or changed
        request.say(f"Drawn from means and covariances alone. {error}")
        return None
    if drawn.size < drawn.total:
        request.say(
            f"The points are a random sample of {drawn.size:,} of the {drawn.total:,} rows (seed {request.seed}); "
            "the estimates use them all."
        )
    if drawn.weights is not None:
        request.say("A larger point has more weight.")
    return drawn
