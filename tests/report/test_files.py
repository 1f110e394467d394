import csv
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.image import imread

import comoment as cm

STYLES = pytest.mark.parametrize("style", ["full", "apa"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def spelled(names):
    return [name.replace("\x1b", "\\x1b") for name in names]


def fit_of(awkward):
    return cm.regress(awkward, y=awkward.columns[-1])


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


@STYLES
def test_names_stay_text_in_html_and_markdown(awkward, style):
    fit = fit_of(awkward)
    rendered = MarkdownIt("commonmark").enable("table").render(fit.to_markdown(style=style))
    for html in (fit.to_html(style=style), rendered, fit._repr_html_()):
        page = Page(html)
        assert set(spelled(awkward.columns[:-1])) <= set(page.texts)
        assert "table" in page.tags
        assert "script" not in page.tags


@pytest.mark.parametrize("extension", ["txt", "md", "tex", "csv", "json"])
def test_no_file_holds_a_terminal_escape(small, tmp_path, extension):
    data = small.rename(columns={"x": "\x1b[2Jx", "y": "\x9b2Jy", "g": "\x07g"}).replace("a", "\x1b]0;a")
    for by in (None, "\x07g"):
        cm.regress(data, y="\x9b2Jy", x="\x1b[2Jx", by=by).write(path := tmp_path / f"out.{extension}")
        assert not re.search("[\x07\x1b\x9b]", path.read_text("utf-8"))


def test_the_page_needs_no_other_file_and_says_what_was_read(small, tmp_path):
    small.assign(double=2 * small.x).to_csv(tmp_path / "sales.csv", sep=";", index=False)
    cm.regress(tmp_path / "sales.csv", "y ~ x + double").write(tmp_path / "report.HTML")
    html = (tmp_path / "report.HTML").read_text("utf-8")
    assert [link[:22] for link in Page(html).links] == ["data:image/png;base64,"]
    assert not re.search(r"url\(|@import|https?://", html)
    assert "Aliased, and so left out: double" in html
    assert re.search("What was read.*sales.csv.*(semicolon|;)", html, re.DOTALL)


def test_the_page_is_still_written_once_its_data_file_is_gone(small, tmp_path):
    small.to_csv(path := tmp_path / "sales.csv", index=False)
    fit = cm.regress(path, "y ~ x")
    path.unlink()
    assert "Drawn from means and covariances alone" in fit.to_html()


def test_chromium_shows_the_tables_and_the_plots(awkward, tmp_path):
    command = [
        program("chromium", "chromium-browser", "google-chrome"),
        *[
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
        ],
        *["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"],
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        *["--window-size=1100,2200", f"--screenshot={tmp_path / 'shot.png'}", "--dump-dom"],
    ]
    fit_of(awkward).write(tmp_path / "report.html")
    url = (tmp_path / "report.html").as_uri()
    page = Page(subprocess.run([*command, url], capture_output=True, check=True, timeout=120).stdout.decode())
    assert set(spelled(awkward.columns[:-1])) <= set(page.texts)
    assert "script" not in page.tags
    # Only the plots' lines are this vermilion, so it shows that the browser decoded the picture.
    pixels = imread(tmp_path / "shot.png")[..., :3] * 255
    assert (np.abs(pixels - [0xD5, 0x5E, 0]).max(axis=2) < 25).sum() > 300


def test_latex_compiles_with_every_name_and_sign(awkward, tmp_path):
    lualatex, pdftotext = program("lualatex"), program("pdftotext")
    fit = fit_of(awkward.rename(columns={"a|b": "a|b--β"}))
    paper = fit.to_latex(style="apa").partition(r"\begin{document}")[2]
    (tmp_path / "both.tex").write_text(fit.to_latex().replace("\\end{document}\n", paper), "utf-8")
    log = subprocess.check_output([lualatex, "-halt-on-error", "-no-shell-escape", "both.tex"], cwd=tmp_path)
    assert b"Missing character" not in log
    text = subprocess.check_output([pdftotext, "both.pdf", "-"], cwd=tmp_path).decode().replace(" ", "")
    assert all(text.count(name) >= 2 for name in ["<b>", "a|b--β", "50%_$x$", "=1+1", r"$\frac$", "売上"])


def test_csv_keeps_every_bit_and_keeps_formulas_as_text(awkward, tmp_path):
    fit = fit_of(awkward.rename(columns={"<b>": "@SUM(A1)", "a|b": "a;=1"}))
    fit.write(path := tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = rows_of(path)
    assert [float(row["coef"]) for row in rows] == fit.coef.tolist()
    assert {"'=1+1", "'@SUM(A1)", "a;'=1", "_売上"} <= {row["term"] for row in rows}
    assert rows[0]["vif"] == ""


def test_csv_has_every_group_and_leaves_negative_keys_as_numbers(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 500))
    cm.regress({"x": x, "y": y, "=g": np.arange(500) % 100 - 50}, y="y", x="x", by="=g").write(
        tmp_path / "out.csv"
    )
    assert [row["'=g"] for row in rows_of(tmp_path / "out.csv")[::2]] == list(map(str, range(-50, 50)))


def test_csv_of_a_cca_has_each_variables_weight_in_each_pair(small, tmp_path):
    cc = cm.cca(small, x=["x", "w"], y=["y", "k"])
    cc.write(tmp_path / "out.csv")
    rows = {(row["pair"], row["set"], row["variable"]): row for row in rows_of(tmp_path / "out.csv")}
    assert len(rows) == 8
    assert float(rows["2", "y", "y"]["weight"]) == cc.y_weights[0, 1]
    assert float(rows["1", "x", "w"]["loading"]) == cc.x_loadings[1, 0]
    assert float(rows["2", "x", "x"]["correlation"]) == pytest.approx(0.4095870976)  # R's cancor


def test_json_is_the_dict(awkward, tmp_path):
    fit = fit_of(awkward)
    fit.write(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text("utf-8")) == fit.to_dict()


@pytest.mark.parametrize(
    "analyse",
    [
        lambda data: cm.regress(data, "y ~ x", by="g"),
        lambda data: cm.regress(data, y=["y", "k"], x="x"),
        lambda data: cm.regress(data, "y ~ x", absorb="g", cluster="g"),
        lambda data: cm.regress(data, "y ~ x + w", ridge="cv"),
        lambda data: cm.regress(data, "y ~ x").diagnostics(),
        lambda data: cm.compare(data, y="y", steps=[["x"], ["g"]]),
        lambda data: cm.cca(data, x="x", y="y", by="g"),
        lambda data: cm.cca(data, x=["x", "w"], y=["y", "k"], ridge=0.5),
        cm.describe,
    ],
)
def test_every_kind_of_result_has_a_page_with_plots_and_tables_for_a_paper(small, analyse):
    result = analyse(small)
    assert {"table", "img"} <= Page(result.to_html()).tags
    assert "<b>Table 1</b>" in result.to_html(style="apa")
    assert r"\toprule" in result.to_latex(style="apa")


@pytest.mark.parametrize(
    ("name", "style", "message"),
    [
        ("out.docx", "full", r"\.html, \.md.*For Word"),
        ("out", "full", "End its name with"),
        ("out.html", "mla", '"full" and "apa"'),
        ("out.csv", "apa", "holds every digit"),
        ("absent/out.md", "full", "there is no folder"),
    ],
)
def test_a_target_that_cannot_be_written_is_refused(small, tmp_path, name, style, message):
    with pytest.raises(cm.ComomentError, match=message):
        cm.moments(small).write(tmp_path / name, style=style)
