"""A result at the Python prompt and in a notebook."""

from html import escape
from textwrap import fill

from foldwise_core.display import table
from foldwise_core.display.axis import Axis
from foldwise_core.display.notation import printable, shortened
from foldwise_core.findings import Findings, ModelResult

_MOST_MODELS = 20


def to_text(result: Findings) -> str:
    models = table.leading(result, _MOST_MODELS)
    cells = table.cells(result, models)
    grid = [[shortened(text, 40) for text in row] for row in [cells[0], *(row.values() for row in cells)]]
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in grid]
    notes = [fill(note, 100) for note in _footnotes(result, models)]
    return "\n".join([fill(printable(result.summary), 100), "", *lines, "", *notes])


def to_html(result: Findings) -> str:
    """A fragment that takes its fonts and colours from the notebook."""
    models = table.leading(result, _MOST_MODELS)
    cells, axis = table.cells(result, models), table.band_axis(models)
    head = "".join(f"<th>{heading}</th>" for heading in cells[0])
    body = "".join(
        f"<tr><td>{'</td><td>'.join([*map(escape, row.values()), _band(model, axis)])}</td></tr>"
        for model, row in zip(models, cells, strict=True)
    )
    notes = "<br>".join(map(escape, _footnotes(result, models)))
    # The classes keep MathJax from typesetting what lies between two dollar signs in names.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(printable(result.summary))}</b></p>'
        f"<table><thead><tr>{head}<th></th></tr></thead><tbody>{body}</tbody></table>"
        f"<p><small>{notes}</small></p></div>"
    )


def _band(model: ModelResult, axis: Axis) -> str:
    lower, middle, upper = (5 + 150 * axis.clamped(x) for x in (model.lower, model.estimate, model.upper))
    mark = f'<circle cx="{middle:.1f}" cy="7" r="3.5"/>' if 0 <= axis.share(model.estimate) <= 1 else ""
    paint = 'fill="currentColor" stroke-width="2"' if model.in_set else 'fill="none" opacity="0.6"'
    return (
        f'<svg width="160" height="14" stroke="currentColor" {paint}><path d="M{lower:.1f} 7H{upper:.1f}"/>{mark}</svg>'
    )


def _footnotes(result: Findings, shown: list[ModelResult]) -> list[str]:
    rest = table.left_out(result, shown)
    return [
        *([f"{rest}: to_frame() has them all."] if rest else []),
        f"{', '.join(table.counts(result.reading))}; {table.measure(result.reading)}.",
        *(f"Note: {printable(note)}" for note in result.reading.notes),
        *(f"Warning: {printable(warning.message)}" for warning in result.warnings),
    ]
