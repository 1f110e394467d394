"""Outcomes as Markdown tables, and those tables put in their places in the docs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness import MORE, Outcome

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def markdown(columns: dict[str, str], rows: Iterable[Sequence[str]]) -> str:
    """`columns` has each heading's alignment. A column that is empty throughout is left out."""
    filled = [column for column in zip(columns, columns.values(), *rows) if any(column[2:])]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*filled))


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def _escaped(peer: str) -> str:
    return peer.replace("*", r"\*")


def speed_table(outcomes: Sequence[Outcome]) -> str:
    columns = {"Job": "---", "Shape": "---", "comoment": "--:", "Peak memory": "--:"}
    columns |= {
        "Fastest right peer": "---",
        "Times as fast": "--:",
        "Times the limit": "--:",
        "Others": "---",
    }
    return markdown(columns, map(speed_row, outcomes))


def speed_row(outcome: Outcome) -> list[str]:
    fastest = ratio = limit = ""
    right = list(outcome.right_peers.items())
    if right:
        name, seconds = right[0]
        fastest, times = f"{_escaped(name)} {duration(seconds)}", seconds / outcome.seconds
        ratio = f"{times:.1f}" if times >= 1 else f"{times:.2f}"
    if outcome.limit:
        limit = f"{outcome.seconds / outcome.limit[1]:.2f} × {outcome.limit[0]}"
    # The docs name only the other peers that were wrong, since those may have been quicker.
    others = [
        f"{_escaped(name)} {duration(timing.seconds)}" + (f" ({timing.fault})" if timing.fault else "")
        for name, timing in outcome.peers.items()
        if timing.fault or (outcome.job.table == MORE and name != right[0][0])
    ]
    memory = f"{outcome.megabytes:,.0f} MB" if outcome.megabytes else ""
    own = [outcome.job.name, outcome.shape, duration(outcome.seconds), memory]
    return [*own, fastest, ratio, limit, ", ".join(others)]


def goal_table(outcomes: Sequence[Outcome]) -> str:
    rows = [
        [outcome.job.name, outcome.shape, aim, f"{measured:.2f}", "met" if met else "MISSED"]
        for outcome in outcomes
        for aim, measured, met in _goals(outcome)
    ]
    rows.sort(key=lambda row: row[-1] == "met")
    return markdown({"Job": "---", "Shape": "---", "Target": "---", "Measured": "--:", "Result": "---"}, rows)


def _goals(outcome: Outcome) -> Iterator[tuple[str, float, bool]]:
    goal, right = outcome.job.goal, outcome.right_peers
    rivals = []
    if goal.of:  # whether or not its answer was right
        rivals.append((goal.of, outcome.peers[goal.of].seconds, goal.ahead))
    elif goal.ahead and right:
        rivals.append((*next(iter(right.items())), goal.ahead))
    if goal.ahead_of_full and (full := [peer for peer in right.items() if not peer[0].endswith("*")]):
        rivals.append((*full[0], goal.ahead_of_full))
    for name, seconds, wanted in rivals:
        ratio = seconds / outcome.seconds
        yield f"{wanted:.2g} times as fast as {_escaped(name)}", ratio, ratio >= wanted
    if goal.within and outcome.limit:
        ratio = outcome.seconds / outcome.limit[1]
        yield f"Within {goal.within:g} times {outcome.limit[0]}", ratio, ratio <= goal.within
    if goal.megabytes and outcome.megabytes:
        yield f"Under {goal.megabytes:,} MB", outcome.megabytes, outcome.megabytes < goal.megabytes


def replace_in_docs(heading: str, table: str) -> None:
    """Replace the first table under a heading."""
    pattern = rf"(^#+ {re.escape(heading)}\n(?:(?![|#]).*\n)*)(?:\|.*\n)+"
    text, found = re.subn(pattern, lambda match: f"{match[1]}{table}\n", PAGE.read_text("utf-8"), flags=re.M)
    if not found:
        raise LookupError(f"{PAGE} has no table under the heading {heading!r}.")
    PAGE.write_text(text, "utf-8")
