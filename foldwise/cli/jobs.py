"""The commands that look after a server's jobs."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from foldwise.cli import flags
from foldwise.cli.analyses import write_report
from foldwise_core.errors import FoldwiseError

if TYPE_CHECKING:
    from foldwise.client import Client

app = typer.Typer(help="List, show and cancel a server's jobs.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="ID", help="The job's id.")]


def _client(server: str | None, api_key: str | None) -> "Client":
    from foldwise.client import Client

    # Someone is watching, and would rather hear soon that the server is down.
    return Client(server, api_key, retries=2)


@app.command("list")
def list_jobs(
    status: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
        typer.Option(metavar="TEXT", help="Only jobs that are queued, running, succeeded, failed or cancelled."),
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only jobs with this tag.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many at most.")] = 20,
    json: flags.Json = False,
    server: flags.Server = None,
    api_key: flags.ApiKey = None,
) -> None:
    """List jobs, newest first."""
    from foldwise.cli import terminal
    from foldwise_core.options import CommonOptions

    with _client(server, api_key) as client:
        jobs = client.jobs(status=status, tags=CommonOptions.parse({"tags": tag}).tags, limit=limit)
    (terminal.print_json if json else terminal.print_jobs)(jobs)


@app.command()
def show(
    job_id: JobId,
    json: flags.Json = False,
    report: flags.Report = None,
    everything: flags.Everything = False,
    server: flags.Server = None,
    api_key: flags.ApiKey = None,
) -> None:
    """Show a job, and its result if it has one."""
    from foldwise.cli import terminal

    with _client(server, api_key) as client:
        job = client.get(job_id)
    if json:
        terminal.print_json(job)
    else:
        terminal.print_job(job, everything)
    if report:
        if job.result is None:
            raise FoldwiseError(f"The job's status is {job.status}, so it has no report.", code="no_result")
        write_report(report, job.result, job, [])


@app.command()
def cancel(job_id: JobId, server: flags.Server = None, api_key: flags.ApiKey = None) -> None:
    """Stop a job, queued or running."""
    with _client(server, api_key) as client:
        job = client.cancel(job_id)
    print(f"Job {job.id}: {job.status}")
