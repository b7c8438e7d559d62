"""The `foldwise` command. Each command imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

app = typer.Typer(help="Which of your models could really be the best?", no_args_is_help=True)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.")] = 8000,
) -> None:
    """Run the service."""
    from foldwise_app import server

    server.serve(host, port)


@app.command()
def worker(
    concurrency: Annotated[int | None, typer.Option(min=1, help="How many jobs to run at once.")] = None,
) -> None:
    """Run jobs from the queue at FOLDWISE_BROKER_URL."""
    from foldwise_workers import celery_app

    celery_app.work(concurrency)


def main() -> None:
    app(prog_name="foldwise")
