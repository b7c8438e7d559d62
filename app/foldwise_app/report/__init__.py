"""A result as one HTML file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from markupsafe import Markup

from foldwise_app.report import curves, intervals
from foldwise_app.report.paths import tuning_path
from foldwise_app.report.templating import environment, stylesheet
from foldwise_core.display import notation, table
from foldwise_core.jobs import InputFile, Job
from foldwise_core.results import Result

_MOST_ROWS, _ROWS_UNDER_OVERVIEW = 25, 10
_TEMPLATES = environment(__name__)
_STYLE = stylesheet(_TEMPLATES, "report.css")

POLICY = (
    f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
    "img-src data:; base-uri 'none'; form-action 'none'"
)
"""The report's Content-Security-Policy. The file carries it too, so that it holds in a saved copy."""


def render(result: Result, job: Job | None = None, inputs: Sequence[InputFile] = ()) -> str:
    """The report of a result. `inputs` names the files behind one that is no job's."""
    return _TEMPLATES.get_template("report.html").render(
        result=result,
        job=job,
        inputs=job.inputs if job else inputs,
        options=_stated(result.options),
        level=notation.level(result.options["alpha"]),
        steps=notation.steps(result.models),
        ranked=table.ranked(result),
        table=table,
        policy=POLICY,
        style=Markup(_STYLE),
        **_pictures(result),
    )


def _stated(options: dict[str, Any]) -> dict[str, Any]:
    # A report is passed around, and a webhook's address may hold a secret.
    hidden = ("callback_url", "tags")
    return {key: value for key, value in options.items() if value not in (None, [], {}) and key not in hidden}


def _pictures(result: Result) -> dict[str, Any]:
    shown = table.leading(result, _MOST_ROWS if len(result.models) <= _MOST_ROWS else _ROWS_UNDER_OVERVIEW)
    path = tuning_path(result.models)
    left_out = table.left_out(result, shown)
    return {
        "left_out": left_out,
        "path": path,
        "bands": curves.bands(result, path) if path else intervals.bands(result, shown),
        "gaps": curves.gaps(result, path) if path else intervals.gaps(result, shown),
        "overview": curves.overview(result) if left_out and not path else None,
        "versus": intervals.versus_baseline(result, shown),
        "instability": intervals.instability(result, _MOST_ROWS),
        "density": result.density and curves.density(result.density),
    }
