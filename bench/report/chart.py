"""An SVG chart of the capture and apply ratios, each with its range, must and aim."""

from html import escape

from .results import Results, Spread
from .tables import figure
from .targets import APPLY, CAPTURE, Target

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 380, 780, 56, 26
COLOURS = {"aim met": "#5cb88a", "met": "#7fb0dd", "missed": "#ec9a6d"}
LEGEND = "Whisker: range of the rounds. Red mark: must. Green mark: aim. An orange bar misses its must."


def text(x: float, y: float, content: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">{escape(content)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="{colour}" stroke-width="{width}"/>'


def position(ratio: float, largest: float) -> float:
    return LEFT + (RIGHT - LEFT) * min(ratio, largest) / largest


def bar(target: Target, ratio: Spread, y: float, largest: float) -> list[str]:
    marks = [(position(limit, largest), colour)
             for limit, colour in ((target.must, "#b3261e"), (target.aim, "#14663c")) if limit]
    return [
        text(LEFT - 10, y + 4, target.label, "end"),
        f'<rect x="{LEFT}" y="{y - 8}" width="{max(1, position(ratio.median, largest) - LEFT):.1f}" height="16" '
        f'fill="{COLOURS[target.verdict(ratio.median)]}"/>',
        line(position(ratio.low, largest), y, position(ratio.high, largest), y, "#222"),
        *(line(x, y - 10, x, y + 10, colour, 2) for x, colour in marks),
        text(WIDTH - 16, y + 4, figure(ratio.median), "end", "bold"),
    ]


def draw(results: Results) -> str:
    rows = [(target, ratio) for target in CAPTURE + APPLY if (ratio := target.ratio(results))]
    largest = int(max([2, *(ratio.median for _, ratio in rows)])) + 0.5
    bottom = TOP + ROW * len(rows)
    shapes = [text(16, 26, "Time of cdc_scd, as a multiple of each contender's: shorter is faster", weight="bold")]
    for tick in range(0, int(largest) + 1, 1 + int(largest) // 10):
        x = position(tick, largest)
        shapes += [line(x, TOP - 14, x, bottom - 10, "#ccc"), text(x, bottom + 6, f"{tick}×", "middle")]
    for index, (target, ratio) in enumerate(rows):
        shapes += bar(target, ratio, TOP + ROW * index, largest)
    shapes.append(text(16, bottom + 32, LEGEND))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 46}" '
        f'viewBox="0 0 {WIDTH} {bottom + 46}" font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
