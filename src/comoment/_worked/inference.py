"""The analysis of variance and the t tests of a worked regression."""

import sympy
from scipy import special

from comoment._worked import exact, opening
from comoment._worked.sample import Sample
from comoment._worked.steps import Cell, Math, Sentence, Sheet, Table, answer
from comoment._worked.terms import Term, known


def infer(sheet: Sheet, sample: Sample, a: Term, r2: Term, zz: Term, inverse: Term, alpha: float) -> None:
    ms_resid, df = _anova(sheet, sample, r2, zz)
    sheet.heading("t_test")
    level = f"{100 * alpha:g}%"
    sheet.say("t_null", level=level)
    critical = sympy.Float(-special.stdtrit(float(df), alpha / 2))
    quantile = f"t_{{{exact.decimal_form(sympy.Rational(str(alpha)) / 2)}}}"
    sheet.step("t_critical", "critical", "", Term(f"{quantile}(df)", f"{quantile}({df})", critical))
    found = []
    for j, (symbol, slope) in enumerate(zip(opening.symbols("a", sample.p), exact.entries(a.value))):
        if sample.p == 1:
            variance = ms_resid / (opening.divisor(sample) * known("V[X]", 1 / inverse.value))
        else:
            diagonal = known(f"({inverse.formula})_{{{j + 1}{j + 1}}}", inverse.value[j, j])
            variance = ms_resid * diagonal / opening.divisor(sample)
        se = sheet.step("se", "se", f"SE[{symbol}]", variance.root())
        t = sheet.step("t", "t", symbol.replace("a", "t"), known(symbol, slope) / se)
        size = exact.decimal_form(abs(t.value))
        p = sympy.Float(2 * special.stdtr(float(df), -abs(float(t.value))))
        sheet.step(
            "p", "p", symbol.replace("a", "p"), Term(f"P(|T| ≥ |{t.formula}|)", f"P(|T| ≥ {size})", p, True)
        )
        significant = bool(abs(t.value.evalf()) > critical)
        comparison = f"{size} {'>' if significant else '≤'} {exact.decimal_form(critical)}"
        sheet.conclude(
            "significant" if significant else "not_significant",
            comparison=Math(f"|{t.formula}| ≈ {comparison}"),
            names=(sample.names[j],),
            level=level,
        )
        found.append((se.value, t.value, p))
    for name, column in zip(("se", "t", "p"), zip(*found)):
        if name in sheet.values:
            sheet.values[name] = known(name, sympy.Matrix(column)).value


def _anova(sheet: Sheet, sample: Sample, r2: Term, zz: Term) -> tuple[Term, int]:
    sheet.heading("anova")
    sheet.say("anova_split", k=Math(f"k = {sample.p}"))
    n, k = known("n", sample.n), known("k", sample.p)
    total = sheet.step("ss_total", "ss_total", "SS_T", opening.divisor(sample) * zz)
    model = sheet.step("ss_model", "ss_model", "SS_R", r2 * total)
    resid = sheet.step("ss_resid", "ss_resid", "SS_E", total - model)
    df = sheet.step("df_resid", "df_resid", "df", n - k - 1)
    ms_model = sheet.step("ms_model", "ms_model", "MS_R", model / k)
    ms_resid = sheet.step("ms_resid", "ms_resid", "MS_E", resid / df)
    f = sheet.step("f", "f", "F", ms_model / ms_resid)
    p = sympy.Float(special.fdtrc(sample.p, float(df.value), float(f.value)))
    tail = f"P(F({sample.p}, {df.value}) ≥ {f.numbers})"
    sheet.step("f_p", "p", "p", Term("P(F(k, df) ≥ F)", tail, p, f.rounded))
    lines = {
        "source_model": (model.value, k.value, ms_model.value, f.value, p),
        "source_resid": (resid.value, df.value, ms_resid.value),
        "source_total": (total.value, n.value - 1),
    }
    rows: list[tuple[Cell, ...]] = [
        (Sentence(key), *map(answer, values), *[""] * (5 - len(values))) for key, values in lines.items()
    ]
    header: tuple[Cell, ...] = (
        *map(Sentence, ("source", "column_ss", "column_df", "column_ms")),
        Math("F"),
        Math("p"),
    )
    sheet.blocks.append(Table(header, tuple(rows), has_total=True))
    sheet.step("sigma", "sigma", "s", ms_resid.root())
    sheet.step("adj_r2", "adj_r2", "R_{adj}^2", 1 - (1 - r2) * ((n - 1) / df))
    return ms_resid, int(df.value)
