"""The cells of a sweep as one Markdown table, with a row for each workload."""

import math
from itertools import groupby

from suite.awkward import AWKWARD, REAL

_HEADINGS = ("Job", "Peer", "1k", "100k", "1M", "Worst awkward", "Worst real", "Growth", "Command")


def _duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{float(f'{1000 * seconds:.2g}'):g} ms"


def _figure(cell):
    """The speed-up over the peer, in bold if it is a loss; with no peer, the time."""
    if cell.failure:
        return "refused" if cell.is_refused else "**stopped**"
    if not cell.peer:
        return _duration(cell.seconds)
    if not cell.ratio:
        return "peer fails"
    if not cell.peer_finished:
        return f">{math.floor(cell.ratio)}"
    return f"**{cell.ratio:.2f}**" if cell.ratio < 1 else f"{cell.ratio:.{0 if cell.ratio >= 10 else 1}f}"


def _badness(cell):
    if cell.failure:
        return -float("inf") if cell.is_refused else float("inf")
    return -(cell.ratio or 1e9) if cell.peer else cell.seconds


def _worst(cells, sources):
    worst = max((cell for cell in cells if cell.source in sources), key=_badness, default=None)
    return f"{_figure(worst)}, {worst.source.split('_')[0]}" if worst else ""


def _short(n_rows):
    return f"{n_rows // 1000}k" if n_rows < 1_000_000 else f"{n_rows // 1_000_000}M"


def _row(name, cells, sizes):
    plain = [cell for cell in cells if cell.source == "mixture"]
    by_size = [list(alike) for _, alike in groupby(plain, key=lambda cell: cell.n_rows)]
    figures = [
        " / ".join(map(_figure, alike))
        + ("" if alike[0].n_rows in sizes else f" at {_short(alike[0].n_rows)}")
        for alike in by_size
    ]
    figures += [""] * (len(sizes) - len(figures))
    timed = [alike[0] for alike in by_size if alike[0].seconds]
    growth = f"{timed[2].seconds / timed[1].seconds:.0f}" if len(timed) == len(sizes) else ""
    last = next((cell for cell in reversed(plain) if cell.command_seconds), None)
    command = f"{_duration(last.seconds)} → {last.command_seconds:.1f} s" if last else ""
    peer = plain[0].peer if plain else ""
    return [name, peer, *figures, _worst(cells, AWKWARD), _worst(cells, REAL), growth, command]


def tabulate(cells, sizes):
    rows = [_row(name, list(own), sizes) for name, own in groupby(cells, key=lambda cell: cell.workload)]
    rules = ["---"] * 2 + ["--:"] * (len(_HEADINGS) - 2)
    return "\n".join(f"| {' | '.join(row)} |" for row in [_HEADINGS, rules, *rows])
