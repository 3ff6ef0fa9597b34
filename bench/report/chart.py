"""An SVG chart of the headline ratios, each with its range."""

from html import escape

from .comparisons import HEADLINES, Comparison
from .results import Results, Spread
from .tables import figure

WIDTH, LEFT, RIGHT, TOP, ROW = 880, 440, 800, 64, 42
TITLE = "Time with cdc_scd, divided by the time of the alternative"
LEGEND = "A bar that ends left of 1 means that cdc_scd is faster. The thin line is the range over the rounds."


def text(x: float, y: float, content: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">{escape(content)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="{colour}"/>'


def position(ratio: float, largest: int) -> float:
    return LEFT + (RIGHT - LEFT) * ratio / largest


def bar(comparison: Comparison, ratio: Spread, y: float, largest: int) -> list[str]:
    return [
        text(LEFT - 10, y - 3, comparison.work, "end"),
        text(LEFT - 10, y + 12, "against " + comparison.against.replace("`", ""), "end"),
        f'<rect x="{LEFT}" y="{y - 9}" width="{max(1, position(ratio.median, largest) - LEFT):.1f}" height="18" '
        'fill="#7fb0dd"/>',
        line(position(ratio.low, largest), y, position(ratio.high, largest), y, "#222"),
        text(WIDTH - 16, y + 4, figure(ratio.median), "end", "bold"),
    ]


def draw(results: Results) -> str:
    rows = [(comparison, ratio) for comparison in HEADLINES if (ratio := comparison.ratio(results))]
    largest = int(max([1, *(ratio.high for _, ratio in rows)])) + 1
    bottom = TOP + ROW * len(rows) - ROW // 2
    shapes = [text(16, 26, TITLE, weight="bold")]
    for index, (comparison, ratio) in enumerate(rows):
        shapes += bar(comparison, ratio, TOP + ROW * index, largest)
    for tick in range(0, largest + 1, 1 + largest // 10):
        x = position(tick, largest)
        shapes += [line(x, TOP - ROW // 2, x, bottom, "#222" if tick == 1 else "#ccc"),
                   text(x, bottom + 16, str(tick), "middle")]
    shapes.append(text(16, bottom + 42, LEGEND))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 56}" '
        f'viewBox="0 0 {WIDTH} {bottom + 56}" font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
