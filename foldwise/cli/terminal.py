"""Results and jobs on a terminal. Users' text goes in as `Text`, which Rich never reads as markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import typer
from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldwise_core.display import table
from foldwise_core.display.axis import Axis
from foldwise_core.display.notation import number, printable, shortened
from foldwise_core.results import ModelResult, Result

if TYPE_CHECKING:
    from foldwise_core.jobs import Job

_MOST_MODELS = 20
_STYLES = {"pass": "green", "succeeded": "green", "fail": "red", "failed": "red", "inconclusive": "yellow"}
_LEAST_NEEDED = ("Rank", "Gap at most", "Band", "Gap")
"""The columns to drop, in this order, where the terminal is too narrow for them and the plot."""
_NARROWEST_PLOT, _WIDEST_PLOT = 16, 40
_STROKES = {(True, False): ("━", "●"), (False, False): ("─", "○"), (True, True): ("=", "*"), (False, True): ("-", "o")}
"""By whether the model is in the set, and whether the terminal has only ASCII."""


class _Console(Console):
    def __init__(self) -> None:
        # A log or a pipe has no width, and Rich would assume 80 columns.
        super().__init__(width=None if sys.stdout.isatty() else 120)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1.

    def say(self, text: str, style: str = "") -> None:
        self.print(self.text(text, style), soft_wrap=not self.is_terminal)

    def text(self, text: str, style: str = "") -> Text:
        return Text(printable(text).encode(self.encoding, "replace").decode(self.encoding), style)


def print_json(value: Any) -> None:
    # JSON's own escapes leave out the control characters above ASCII.
    typer.echo(to_json(value, indent=2, ensure_ascii=True))


def print_result(result: Result, everything: bool) -> None:
    console = _Console()
    models = table.ranked(result) if everything else table.leading(result, _MOST_MODELS)
    console.say(result.summary, f"bold {_STYLES[result.gate.verdict]}" if result.gate else "bold")
    console.print("", _models(result, models, console), "", sep="")
    if rest := table.left_out(result, models):
        console.say(f"{rest}: --all lists them.", "dim")
    if result.segments:
        console.print(_segments(result, console), "")
    console.say(f"{', '.join(table.counts(result.reading))}; {table.measure(result.reading)}.", "dim")
    for note in result.reading.notes:
        console.say(f"Note: {note}", "dim")
    for warning in result.warnings:
        console.say(f"Warning: {warning.message}", "yellow")


def _table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))


def _models(result: Result, models: list[ModelResult], console: _Console) -> Table:
    cells, axis = table.cells(result, models), table.band_axis(models, pad=0)
    names = next(iter(cells[0]))
    for row in cells:
        row[names] = shortened(row[names], console.width // 3)
    widths = {heading: max(len(heading), *(len(row[heading]) for row in cells)) + 2 for heading in cells[0]}
    for heading in _LEAST_NEEDED:
        if console.width - sum(widths.values()) < _NARROWEST_PLOT:
            del widths[heading]
    room = min(console.width - sum(widths.values()), _WIDEST_PLOT)
    grid = _table()
    for heading in widths:
        grid.add_column(heading, justify="left" if heading == names else "right", overflow="fold")
    if room >= _NARROWEST_PLOT:
        grid.add_column(_scale(axis, room), no_wrap=True)
    for model, row in zip(models, cells, strict=True):
        line = [console.text(row[heading]) for heading in widths]
        if room >= _NARROWEST_PLOT:
            line.append(_band(model, axis, room, console.options.ascii_only))
        grid.add_row(*line, style="" if model.in_set else "dim")
    return grid


def _scale(axis: Axis, width: int) -> str:
    low, high = (number(end, (axis.high - axis.low) / 20) for end in (axis.low, axis.high))
    return low + high.rjust(width - len(low)) if len(low + high) < width else ""


def _band(model: ModelResult, axis: Axis, width: int, ascii_only: bool) -> Text:
    """Such as `━━━●━━━` for a model in the set and `───○───` for one that is not."""
    line, dot = _STROKES[model.in_set, ascii_only]
    lower, middle, upper = (
        round(axis.clamped(value) * (width - 1)) for value in (model.lower, model.estimate, model.upper)
    )
    share = axis.share(model.estimate)
    mark = ">" if share > 1 else "<" if share < 0 else dot
    drawn = " " * lower + line * (middle - lower) + mark + line * (upper - middle)
    return Text(drawn, "cyan" if model.in_set else "")


def _segments(result: Result, console: _Console) -> Table:
    grid = _table("Segment", "Rows", *(["Gate"] if result.gate else []), "Could be the best")
    grid.columns[1].justify = "right"
    for segment in result.segments or ():
        verdict = segment.gate.verdict if segment.gate else ""
        names, more = segment.confidence_set[:5], len(segment.confidence_set[5:])
        members = ", ".join(names) + (f" and {more:,} more" if more else "")
        grid.add_row(
            console.text(segment.name),
            f"{segment.rows:,}",
            *([Text(verdict, _STYLES.get(verdict, ""))] if result.gate else []),
            Text("too few rows to judge", "dim") if segment.too_small else console.text(members),
        )
    return grid


def print_jobs(jobs: list["Job"]) -> None:
    console, grid = _Console(), _table("Id", "Created", "Status", "Input", "Outcome")
    grid.columns[0].no_wrap = grid.columns[2].no_wrap = True
    for job in jobs:
        grid.add_row(
            console.text(job.id),
            f"{job.created_at.astimezone():%Y-%m-%d %H:%M}",
            _status(job),
            console.text(shortened(", ".join(each.name for each in job.inputs), 30)),
            console.text(table.outcome(job)),
        )
    console.print(grid if jobs else "No jobs.")


def print_job(job: "Job", everything: bool) -> None:
    console = _Console()
    console.print(console.text(f"Job {job.id}, a {job.kind} job:"), _status(job))
    console.say(f"Created {job.created_at.astimezone():%Y-%m-%d %H:%M:%S %Z}", "dim")
    for each in job.inputs:
        console.say(f"Input {each.name or 'body'}, {each.bytes:,} bytes, SHA-256 {each.sha256}", "dim")
    for key, value in job.tags.items():
        console.say(f"Tag {key}={value}", "dim")
    if job.error:
        console.say(job.error.detail, "red")
    if job.result:
        console.print()
        print_result(job.result, everything)


def _status(job: "Job") -> Text:
    share = f" {job.progress:.0%}" if job.status == "running" else ""
    return Text(job.status + share, _STYLES.get(job.status, ""))


@contextmanager
def progress_bar(after: float = 0.5) -> Iterator[Callable[[float], None] | None]:
    """Draws on stderr, if that is a terminal and the work takes more than `after` seconds."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import Progress

    bar, due = Progress(console=Console(stderr=True), transient=True), time.monotonic() + after
    task = bar.add_task("Computing", total=1)
    with ExitStack() as stack:

        def update(share: float) -> None:
            bar.update(task, completed=share)
            if not bar.live.is_started and time.monotonic() >= due:
                stack.enter_context(bar)

        yield update
