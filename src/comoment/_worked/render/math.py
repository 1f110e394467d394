"""A solution's markup as terminal text, LaTeX and MathML, from one parse."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from comoment._report.escape import aligned, width


@dataclass(frozen=True)
class Node:
    kind: str
    text: str = ""
    parts: tuple["Nodes", ...] = ()


Nodes = tuple[Node, ...]

BLANK = r"\blank"
RELATIONS = "=≈∝>≤≥"
_TOKEN = re.compile(r"(?<=[_^])\w|\\[a-z]+|Cov|det|adj|min|tr|SS|MS|SE|df|\d+(?:\.\d+)?|\S")
_CLOSERS = {"(": ")", "[": "]", "|": "|", "{": "}"}
_LATEX = {
    "−": "-", "×": r"\times", "≈": r"\approx", "∝": r"\propto", "≤": r"\le", "≥": r"\ge", "⊤": r"\top",
    "∂": r"\partial", "∑": r"{\textstyle\sum}\,", "Σ": r"\Sigma", "ε": r"\varepsilon", "λ": r"\lambda",
    "ρ": r"\rho", "σ": r"\sigma", "~": r"\,",
}  # fmt: skip
_RAISED = str.maketrans("0123456789−⊤", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def parse(markup: str) -> Nodes:
    return _until(_TOKEN.findall(markup)[::-1], "")


def _until(tokens: list[str], closer: str) -> Nodes:
    nodes: list[Node] = []
    while tokens and (token := tokens.pop()) != closer:
        if token in "^_":
            argument = _argument(tokens)
            base = nodes.pop()
            body, low, high = base.parts if base.kind == "script" else ((base,), (), ())
            nodes.append(
                Node("script", "", (body, low, argument) if token == "^" else (body, argument, high))
            )
        elif token == "[":
            nodes.append(Node("call", "", ((nodes.pop(), Node("fence", "[]", (_until(tokens, "]"),))),)))
        elif token in _CLOSERS:
            nodes.append(Node("fence", token + _CLOSERS[token], (_until(tokens, _CLOSERS[token]),)))
        elif token == r"\matrix":
            rows = [Node("row", "", _split(row, "&")) for row in _split(_argument(tokens), ";")]
            nodes.append(Node("matrix", "", (tuple(rows),)))
        elif token.startswith("\\"):
            count = {r"\frac": 2, BLANK: 0}.get(token, 1)
            nodes.append(Node(token[1:], "", tuple(_argument(tokens) for _ in range(count))))
        elif token == "−" and (not nodes or (nodes[-1].kind == "sign" and nodes[-1].text != "~")):
            nodes.append(Node("minus", token))
        else:
            letters = "word" if len(token) > 1 else "letter"
            nodes.append(
                Node("number" if token[0].isdigit() else letters if token.isalpha() else "sign", token)
            )
    return tuple(nodes)


def _argument(tokens: list[str]) -> Nodes:
    token = tokens.pop()
    return _until(tokens, "}") if token == "{" else _until([token], "")


def _split(nodes: Nodes, separator: str) -> tuple[Nodes, ...]:
    cuts = [-1, *(i for i, node in enumerate(nodes) if node.text == separator), len(nodes)]
    return tuple(nodes[start + 1 : end] for start, end in pairwise(cuts))


def pieces(nodes: Nodes, widest: int) -> Iterator[Nodes]:
    """Runs between which a line may break: at a relation, and within a side only if that is too wide."""

    def runs(nodes: Nodes, signs: str) -> list[Nodes]:
        cuts = [
            0,
            *(i for i, n in enumerate(nodes) if i and n.kind == "sign" and n.text in signs),
            len(nodes),
        ]
        return [nodes[start:end] for start, end in pairwise(cuts)]

    for side in runs(nodes, RELATIONS):
        for term in [side] if _width(side) <= widest else runs(side, "+−"):
            yield from [term] if _width(term) <= widest else runs(term, "~×")


def lines(nodes: Nodes, widest: int) -> list[Nodes]:
    found: list[Nodes] = []
    for piece in pieces(nodes, widest):
        if found and _width(found[-1] + piece) <= widest:
            found[-1] += piece
        else:
            found.append(piece)
    return found


def _width(nodes: Nodes) -> int:
    return max(map(width, text(nodes).split("\n")))


def text(nodes: Nodes) -> str:
    """One line, or several where a matrix stands."""
    cells = []
    for i, node in enumerate(nodes):
        beside = nodes[i + 1 : i + 2] + tuple(n for n in nodes[max(i - 1, 0) : i] if n.text == "×")
        is_factor = any(n.kind != "sign" or n.text in "~×" for n in beside)
        cells.append(f"({_text(node)})" if node.kind == "frac" and is_factor else _text(node))
    return _beside(cells)


def _beside(cells: Sequence[str]) -> str:
    columns = [cell.split("\n") for cell in cells]
    height = max(map(len, columns), default=1)
    padded = []
    for column in columns:
        gap, above = " " * width(column[0]), (height - len(column)) // 2
        padded.append([gap] * above + column + [gap] * (height - len(column) - above))
    return "\n".join(map("".join, zip(*padded)))


def _text(node: Node) -> str:
    parts = node.parts
    match node.kind:
        case "sign":
            spaced = f" {node.text} " if node.text in RELATIONS + "+−" else node.text
            return {"~": " ", ",": ", ", "∑": "Σ"}.get(node.text, spaced)
        case "frac":
            is_sum = (
                any(n.kind == "frac" or n.text in ("+", "−") for n in parts[0][1:])
                or parts[0][0].kind == "frac"
            )
            return f"{f'({text(parts[0])})' if is_sum else text(parts[0])}/{_tight(parts[1])}"
        case "sqrt":
            return "√" + _tight(parts[0])
        case "hat":
            return text(parts[0]) + "\u0302"
        case "script":
            base, low, high = map(text, parts)
            low = (
                low.translate(_LOWERED)
                if low.isdigit()
                else low
                if low and not low.strip("xyz")
                else "_" * bool(low) + low
            )
            return base + low + high.translate(_RAISED)
        case "fence":
            return _beside([node.text[0], text(parts[0]), node.text[1]])
        case "call":
            return text(parts[0])
        case "matrix":
            rows = aligned([[text(cell) for cell in row.parts] for row in parts[0]], labels=0)
            edges = ["[]"] if len(rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"]
            return "\n".join(f"{edge[0]} {row} {edge[1]}" for edge, row in zip(edges, rows))
        case "blank":
            return "_" * 12
    return node.text


def _tight(nodes: Nodes) -> str:
    """Bracketed unless it reads as one thing."""
    single = (len(nodes) == 1 and nodes[0].kind != "frac") or nodes[0].text == "∂"
    return text(nodes) if single else f"({text(nodes)})"


def latex(nodes: Nodes) -> str:
    return " ".join(map(_latex, nodes))


def _latex(node: Node) -> str:
    parts = [latex(part) for part in node.parts]
    match node.kind:
        case "frac" | "sqrt" | "hat":
            return f"\\{node.kind}" + "".join(f"{{{part}}}" for part in parts)
        case "script":
            return parts[0] + "".join(f"{mark}{{{part}}}" for mark, part in zip("_^", parts[1:]) if part)
        case "fence" if _is_tall(node):
            return rf"\left{node.text[0]}{parts[0]}\right{node.text[1]}"
        case "fence":
            return node.text[0] + parts[0] + node.text[1]
        case "call":
            return parts[0]
        case "row":
            return " & ".join(parts)
        case "matrix":
            gap = r" \\[4pt] " if r"\frac" in parts[0] else r" \\ "
            return rf"\begin{{bmatrix}} {gap.join(map(_latex, node.parts[0]))} \end{{bmatrix}}"
        case "word":
            return rf"\mathrm{{{node.text}}}"
        case "blank":
            return r"\underline{\hspace{8em}}"
    return _LATEX.get(node.text, node.text)


def _is_tall(node: Node) -> bool:
    return node.kind in ("frac", "matrix") or any(_is_tall(inner) for part in node.parts for inner in part)


def mathml(nodes: Nodes) -> str:
    return f"<mrow>{''.join(map(_mathml, nodes))}</mrow>"


def _mathml(node: Node) -> str:
    parts = [mathml(part) for part in node.parts]
    match node.kind:
        case "frac" | "sqrt":
            return f"<m{node.kind}>{''.join(parts)}</m{node.kind}>"
        case "hat":
            return f'<mover accent="true">{parts[0]}<mo stretchy="false">ˆ</mo></mover>'
        case "script":
            tag = "m" + "sub" * bool(node.parts[1]) + "sup" * bool(node.parts[2])
            return f"<{tag}>{''.join(part for part, given in zip(parts, node.parts) if given)}</{tag}>"
        case "fence":
            stretchy = "true" if _is_tall(node) else "false"
            left, right = (f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{end}</mo>' for end in node.text)
            return f"<mrow>{left}{parts[0]}{right}</mrow>"
        case "call":
            return parts[0]
        case "row":
            return f"<mtr>{''.join(f'<mtd>{part}</mtd>' for part in parts)}</mtr>"
        case "matrix":
            # The page draws the brackets, which then fit with or without a mathematics font.
            return f"<mtable>{''.join(map(_mathml, node.parts[0]))}</mtable>"
        case "blank":
            return '<mspace class="blank" width="12em" height="2em"></mspace>'
        case "number":
            return f"<mn>{node.text}</mn>"
        case "minus":
            return '<mo form="prefix" lspace="0" rspace="0">−</mo>'
        case "sign" if node.text == "~":
            return '<mspace width="0.17em"></mspace>'
        case "sign" if node.text not in "∑∂⊤":
            return f'<mo form="infix">{html.escape(node.text)}</mo>'
    upright = ' mathvariant="normal"' if node.text in "Σ∑⊤" else ""
    return f"<mi{upright}>{node.text}</mi>"
