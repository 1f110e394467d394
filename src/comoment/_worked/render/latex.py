"""A solution as a complete LaTeX document."""

import re

from comoment._report import escape
from comoment._worked.render import math
from comoment._worked.render.document import Document, Equation, Grid, Inline, Paragraph, Part, Title, joined

_PREAMBLE = r"""\usepackage[margin=20mm]{geometry}
\usepackage{amsmath,booktabs,longtable,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setcounter{LTchunksize}{300} % so that columns line up on the first run
% A piece of an equation, shrunk if it is wider than the line.
\newcommand{\piece}[1]{\sbox0{$\displaystyle{}#1$}%
  \ifdim\wd0>0.88\linewidth\resizebox{0.88\linewidth}{!}{\usebox0}\else\usebox0\fi\allowbreak}
\newcommand{\steplabel}[2]{\smallskip{\small #1\hfill\texttt{#2}\par}\nopagebreak\vspace{-3pt}}
\newcommand{\step}[1]{{\raggedright\leftskip=1.5em\hangindent=1.5em\lineskiplimit=4pt\lineskip=5pt
  \leavevmode#1\par}}"""


def render(document: Document) -> str:
    body = "\n\n".join(map(_block, document.parts))
    # Latin Modern has no Japanese or Greek, so an English solution with such names needs the package too.
    japanese = [r"\usepackage{luatexja}"] if re.search(r"[^\x00-\u024f’“”]", body) else []
    lines = [
        "% Compile with lualatex.",
        r"\documentclass[a4paper]{article}",
        *japanese,
        _PREAMBLE,
        r"\begin{document}",
        rf"{{\LARGE\bfseries {document.title}\par}}",
        body,
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _inline(text: Inline) -> str:
    return joined(text, escape.latex, lambda nodes: f"${math.latex(nodes)}$")


def _block(part: Part) -> str:
    match part:
        case Title(text):
            return rf"\subsection*{{{_inline(text)}}}"
        case Paragraph(text):
            return _inline(text)
        case Grid(rows, has_total, labels):
            header, *body = (" & ".join(map(_inline, row)) + r" \\" for row in rows)
            body[-1:-1] = [r"\midrule"] * has_total
            begin = rf"\begin{{longtable}}[l]{{{'l' * labels}{'r' * (len(rows[0]) - labels)}}}"
            return "\n".join([begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule\end{longtable}"])
        case Equation(label, nodes, name):
            heading = rf"\steplabel{{{_inline(label)}}}{{{escape.latex(name or '')}}}" + "\n"
            pieces = "%\n  ".join(rf"\piece{{{math.latex(piece)}}}" for piece in math.pieces(nodes, 70))
            return heading * bool(label or name) + rf"\step{{{pieces}}}"
