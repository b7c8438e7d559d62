"""Run the coverage study and print its tables as Markdown."""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from rich.console import Console
from rich.progress import track

from studies.coverage import report
from studies.coverage.trials import GROUPS, measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=2000)
    parser.add_argument("--only", default="", help="a pattern in the names of the scenarios or groups to run")
    parser.add_argument("--brief", action="store_true", help="only the default method at 95%%, in one table")
    parser.add_argument("--processes", type=int, help="by default, one for each core")
    parser.add_argument("--picture", type=Path, help="where to draw the coverages")
    arguments = parser.parse_args()
    chosen = [
        (group, scenario.name)
        for group, scenarios in GROUPS.items()
        for scenario in scenarios
        if re.search(arguments.only, f"{group}: {scenario.name}", re.IGNORECASE)
    ]
    if not chosen or arguments.repetitions < 4:
        parser.error("choose at least one scenario and four repetitions")
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        runs = pool.map(partial(measured, repetitions=arguments.repetitions, brief=arguments.brief), chosen)
        results = dict(zip(chosen, track(runs, "Scenarios", len(chosen), console=Console(stderr=True)), strict=True))
    report.print_tables(results, arguments.brief)
    if arguments.picture:
        report.draw(results, arguments.picture)


if __name__ == "__main__":
    main()
