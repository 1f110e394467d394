"""The rows that a plot draws, and what its caption says about them."""

from comoment._design import sample as sampling
from comoment._design.sample import Sample
from comoment._design.study import Study
from comoment._errors import ComomentError
from comoment._language import phrase, sentences
from comoment._report.plots.request import Request


def rows_to_draw(request: Request, study: Study) -> Sample | None:
    """The study's sample, read once however many panels use it; None, with the reason, if there is none."""
    return request.once(study, lambda: _read(request, study))


def _read(request: Request, study: Study) -> Sample | None:
    if not request.sample or not sampling.has_rows(study):
        if study.source and request.sample:
            request.say(
                phrase(
                    "Drawn from means and covariances alone, since {source} cannot be read again here: there "
                    "are no rows, so no points or residuals.",
                    source=study.source.label,
                )
            )
        else:
            request.say(
                phrase(
                    "Drawn from means and covariances alone: there are no rows, so no points or residuals."
                )
            )
        return None
    try:
        drawn = sampling.sample(study, int(request.sample), int(request.seed))
    except (ComomentError, OSError) as error:  # the fit still stands when its file has moved or changed
        reason = error.message if isinstance(error, ComomentError) else str(error)
        request.say(sentences(phrase("Drawn from means and covariances alone."), reason))
        return None
    if drawn.size < drawn.total:
        request.say(
            phrase(
                "The points are a random sample of {size:,} of the {total:,} rows (seed {seed}); the "
                "estimates use them all.",
                size=drawn.size,
                total=drawn.total,
                seed=request.seed,
            )
        )
    if drawn.weights is not None:
        request.say(phrase("A larger point has more weight."))
    return drawn
