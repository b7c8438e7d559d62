"""The page at `/`. Its script uses only the public API, so the page needs no rules of access of its own."""

from functools import cache

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from foldwise_app.dependencies import Caller, Jobs
from foldwise_app.report.templating import environment, stylesheet
from foldwise_core.controls import DECISIONS, SERVICE, Control, controls
from foldwise_core.display.table import outcome
from foldwise_core.jobs import JobPage
from foldwise_core.options import Options

router = APIRouter(include_in_schema=False)

_TEMPLATES = environment(__name__)
_RECENT_JOBS = 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
}


@router.get("/")
async def home(caller: Caller, jobs: Jobs) -> HTMLResponse:
    recent = JobPage.model_validate_json(await jobs.page(caller.owner, limit=_RECENT_JOBS)).jobs
    page = _TEMPLATES.get_template("home.html").render(
        caller=caller, jobs=recent, outcome=outcome, groups=_form(), opened=DECISIONS
    )
    return HTMLResponse(page, headers=_HEADERS)


@router.get("/static/page.css")
def style() -> Response:
    return Response(stylesheet(_TEMPLATES, "page.css"), media_type="text/css")


@router.get("/static/page.js")
def script() -> Response:
    return Response(_TEMPLATES.get_template("page.js").render(), media_type="text/javascript")


@cache
def _form() -> dict[str, list[Control]]:
    return {group: members for group, members in controls(Options).items() if group != SERVICE}
