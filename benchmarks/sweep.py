"""Every feature through every interface, as a multiple of its own floor: the bare parse and the matrix products.

The Celery column needs redis-server, PostgreSQL's programs and docker-compose on PATH.
"""

import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx

import foldwise
from benchmarks.engine import floor
from benchmarks.features import Feature, bare_parse, features
from benchmarks.inputs import tied
from benchmarks.service import MODES, service
from benchmarks.timing import best_time, print_table
from foldwise_core import engine
from tests.processes import FOLDWISE

SIZES = [(700, 12), (40_000, 60)]
CALLS = {"comparison": "compare", "density": "density", "stability": "check_stability"}
ROUTES = {"comparison": "comparisons", "density": "densities", "stability": "stability-checks"}
COMMANDS = {"comparison": "compare", "density": "density", "stability": "stability"}


def in_python(caller: object, feature: Feature) -> None:
    data = feature.files if len(feature.files) > 1 else feature.files[0]
    result = getattr(caller, CALLS[feature.kind])(data, **feature.options)
    if feature.report:
        foldwise.report(result)


def over_http(http: httpx.Client, feature: Feature) -> None:
    # Given as bytes, a body is sliced anew after each send, which would time httpx and not the server.
    files = [("file", (path.name, io.BytesIO(path.read_bytes()))) for path in feature.files]
    options = {"options": json.dumps(feature.options)}
    job = http.post(f"/v1/{ROUTES[feature.kind]}?wait=600", files=files, data=options).json()
    assert job.get("status") == "succeeded", job
    if feature.report:
        http.get(f"/v1/jobs/{job['id']}/report").raise_for_status()


def on_the_command_line(feature: Feature) -> None:
    flags = ["--report", feature.files[0].with_suffix(".html")] if feature.report else []
    for name, value in feature.options.items():
        for each in [f"{key}={cost}" for key, cost in value.items()] if isinstance(value, dict) else [value]:
            flags += [f"--{name.replace('_', '-')}", str(each)]
    subprocess.run([*FOLDWISE, COMMANDS[feature.kind], *feature.files, *flags], check=True, stdout=subprocess.DEVNULL)


def sweep(rows: int, models: int, interfaces: dict[str, Callable[[Feature], None]]) -> None:
    engine.warm_up()
    products, found = best_time(floor(tied(rows, models))), []
    with tempfile.TemporaryDirectory() as folder:
        for feature in features(rows, models, Path(folder)):
            least = products + sum(best_time(partial(bare_parse, path), budget=0.2, most=5) for path in feature.files)
            times = [best_time(partial(call, feature), budget=0.4, most=10) for call in interfaces.values()]
            found.append((times[0] / least, feature.name, least, times))
    print_table(
        [f"{rows:,} x {models}", "Floor, ms", *interfaces, "Library / floor"],
        (
            [name, *(f"{1000 * seconds:,.1f}" for seconds in (least, *times)), f"{ratio:.1f}"]
            for ratio, name, least, times in sorted(found, reverse=True)
        ),
    )


def main(*, library_only: bool = False) -> None:
    interfaces: dict[str, Callable[[Feature], None]] = {"Library": partial(in_python, foldwise)}
    with ExitStack() as running:
        if not library_only:
            embedded, celery = (running.enter_context(service(mode)) for mode in MODES)
            client = running.enter_context(foldwise.Client(embedded.url, api_key="ann-key"))
            interfaces |= {
                "HTTP": partial(over_http, embedded.http),
                "Celery": partial(over_http, celery.http),
                "Client": partial(in_python, client),
                "Command": on_the_command_line,
            }
        for size in SIZES:
            sweep(*size, interfaces)


if __name__ == "__main__":
    main(library_only="--library" in sys.argv)
