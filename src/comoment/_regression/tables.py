"""A fit as one long table: a row for each term, in each group, for each response."""

from typing import Any

import numpy as np

from comoment._moments.summary import beside
from comoment._regression.fit import Fit


def columns(fit: Fit) -> dict[str, Any]:
    model, shape = fit.model, fit.coef.shape
    figures = {"term": np.array(model.labels), "coef": fit.coef, "se": fit.se, "t": fit.t, "p": fit.p}
    if model.summary.by:
        figures |= {"n": model.summary.n[:, None], "r2": fit.r2[..., None], "status": fit.status[..., None]}
    else:
        lower, upper = np.moveaxis(fit.conf_int(), -1, 0)
        figures |= {"lower": lower, "upper": upper, "std_coef": fit.std_coef, "vif": fit.vif}
    table = {name: np.broadcast_to(figure, shape).flatten() for name, figure in figures.items()}
    table = {name: column.tolist() if column.dtype == object else column for name, column in table.items()}

    keys = {name: np.tile(key, len(model.y)) for name, key in model.summary.key_columns(shape[-1]).items()}
    if len(model.y) == 1:
        return beside(keys, table)
    responses = {"response": np.repeat(model.response_names, fit.coef.size // len(model.y))}
    return responses | beside(keys, responses | table)
