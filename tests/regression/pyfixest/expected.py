"""Write expected.json: pyfixest's fits with one fixed effect, on the synthetic table that R's are made from."""

import itertools
import json
from pathlib import Path

import pandas as pd
import pyfixest

FOLDER = Path(__file__).parent
data = pd.read_csv(FOLDER.parent / "r" / "synthetic.csv")
ERRORS = {"iid": "iid", "HC1": "HC1"} | {name: {"CRV1": name} for name in ("firm", "region", "year")}
WEIGHTS = {
    "plain": {},
    "weights": {"weights": "w"},
    "counts": {},  # as repeated rows
}

lines = []
# The first 40 rows leave many firms with a single row.
for rows, weighting, errors in itertools.product((len(data), 40), WEIGHTS, ERRORS):
    part = data[:rows]
    part = part.loc[part.index.repeat(part.k)].reset_index() if weighting == "counts" else part
    part = part[part.w > 0] if weighting == "weights" else part
    fit = pyfixest.feols("y ~ a + b + c | firm", part, vcov=ERRORS[errors], **WEIGHTS[weighting])
    figures = {"coef": fit.coef(), "se": fit.se(), "p": fit.pvalue(), "conf_int": fit.confint()}
    case = {"rows": rows, "weighting": weighting, "errors": errors, "df": int(fit._df_t)}
    case |= {name: figure.to_numpy().tolist() for name, figure in figures.items()}
    lines.append(json.dumps(case | {"r2_within": float(fit._r2_within)}))
cases = ",\n".join(lines)
(FOLDER / "expected.json").write_text(f'{{"pyfixest": "{pyfixest.__version__}", "cases": [\n{cases}\n]}}\n')
