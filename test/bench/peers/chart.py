"""A run as SVG: a panel of bars for each row, each on its own scale from zero."""

from html import escape
from typing import Any

from .rows import SYSTEMS, Row, Spread, measured, number
from .table import setting

COLUMNS = 2
MARGIN = 20
PANEL_WIDTH = 440
LABEL_WIDTH = 106
BAR_WIDTH = 300
BAR_STEP = 20
HEAD_HEIGHT = 42
GAP = 18
LINE_HEIGHT = 17

# It has a background of its own, so it can be read on a page of the other scheme too.
STYLE = """
svg { font: 12px system-ui, sans-serif }
.paper { fill: #ffffff } text { fill: #1f2328 } line { stroke: #1f2328 } .quiet { fill: #59636e }
.rota { fill: #2f7de1 } .peer { fill: #b4bcc6 } .met { fill: #1a7f37 } .missed { fill: #c4262e }
.title { font-size: 13px; font-weight: 600 } .met, .missed { font-weight: 600 }
.mark { stroke: #c26a00; stroke-width: 2 } .value { text-anchor: end }
@media (prefers-color-scheme: dark) {
  .paper { fill: #0d1117 } text { fill: #e6edf3 } line { stroke: #e6edf3 } .quiet { fill: #9aa4af }
  .rota { fill: #3d8bf2 } .peer { fill: #4d5763 } .met { fill: #4ac26b } .missed { fill: #ff7b72 }
  .mark { stroke: #f0a63a }
}
"""


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def panel(row: Row, figures: dict[str, Spread]) -> list[str]:
    lower_is_better = row.marks[0].relation == "at most"
    bounds = [bound for mark in row.marks if (bound := mark.bound(figures)) is not None]
    full = max(*bounds, *(spread.most for spread in figures.values()), 0) or 1

    def x_of(value: float) -> float:
        return round(LABEL_WIDTH + BAR_WIDTH * max(value, 0) / full, 1)

    verdict = row.verdict(figures)
    facts = ["Less is better" if lower_is_better else "More is better"]
    facts += filter(None, (mark.ratio(figures) for mark in row.marks))
    parts = [
        text(0, 13, row.title, "title"),
        f'<text y="31" class="quiet">{escape(" · ".join(facts))} · '
        f'<tspan class="{verdict}">mark {verdict}</tspan></text>',
    ]
    for index, (system, spread) in enumerate(figures.items()):
        top = HEAD_HEIGHT + index * BAR_STEP
        parts += [
            text(0, top + 11, SYSTEMS[system]),
            text(LABEL_WIDTH - 8, top + 11, number(spread.median), "value"),
            f'<rect x="{LABEL_WIDTH}" y="{top}" height="14" rx="2" '
            f'width="{max(x_of(spread.median) - LABEL_WIDTH, 1):.1f}" '
            f'class="{"rota" if system == "rota" else "peer"}"/>',
            f'<line x1="{x_of(spread.least)}" x2="{x_of(spread.most)}" '
            f'y1="{top + 7}" y2="{top + 7}"/>',
        ]
    if bounds and "rota" in figures:
        x = x_of(min(bounds) if lower_is_better else max(bounds))
        top, bottom = HEAD_HEIGHT - 3, HEAD_HEIGHT + 17
        parts.append(f'<line x1="{x}" x2="{x}" y1="{top}" y2="{bottom}" class="mark"/>')
    return parts


def svg(run: dict[str, Any]) -> str:
    rows = measured(run)
    parts = []
    y = MARGIN
    for first in range(0, len(rows), COLUMNS):
        beside = rows[first : first + COLUMNS]
        for column, (row, figures) in enumerate(beside):
            x = MARGIN + column * PANEL_WIDTH
            parts += [f'<g transform="translate({x} {y})">', *panel(row, figures), "</g>"]
        y += HEAD_HEIGHT + BAR_STEP * max(len(figures) for _, figures in beside) + GAP
    key = "A bar is the median, its thin line the range, and the orange stroke Rota's mark."
    for line in [key, *setting(run)]:
        parts.append(text(MARGIN, y + 12, line, "quiet"))
        y += LINE_HEIGHT
    width, height = 2 * MARGIN + COLUMNS * PANEL_WIDTH, y + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img">',
            "<title>Rota beside Slurm, Nomad, Ray and xargs</title>",
            f"<style>{STYLE}</style>",
            '<rect width="100%" height="100%" rx="6" class="paper"/>',
            *parts,
            "</svg>\n",
        ]
    )
