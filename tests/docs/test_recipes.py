"""The docs' code, run as a reader would run it. A `text` block is what the code before it must print."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RECIPES = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text(), re.M | re.S))
INTERPRETERS = {"sh": ["sh", "-eu", "-c"], "python": [sys.executable, "-c"]}


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("FOLDWISE_SERVER", raising=False)
    shutil.copytree(ROOT / "examples", "examples")

    def run(steps, address="localhost:8000"):
        printed = ""
        for language, code in steps:
            if language == "text":
                assert code.strip() in printed
                continue
            command = [*INTERPRETERS[language], code.replace("localhost:8000", address)]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr
            printed += done.stdout
        return printed

    return run


def test_every_recipe_has_a_test():
    assert len(RECIPES) == Path(__file__).read_text().count("RECIPES" + "[")


@pytest.mark.services
def test_curl_and_jq(follow, server):
    printed = follow(blocks(RECIPES["curl and jq"]), server.url.removeprefix("http://"))
    assert printed.startswith("succeeded\nridge has the lowest")
    assert next(csv.DictReader(Path("models.csv").read_text().splitlines()))["name"] == "ridge"
    assert "could be the best" in Path("report.html").read_text()


def test_gating_a_release(follow):
    follow(blocks(RECIPES["Gate a release in CI"]))
    assert "lasso may replace ridge" in Path("gate.html").read_text()


def test_choosing_from_a_grid(follow):
    printed = follow(blocks(RECIPES["Choose from a scikit-learn grid"]))
    assert re.search(r"Chose \{'alpha': 0\.[13]\}", printed)
    assert re.search(r"alpha=3\S* +no ", printed)


def test_comparing_language_models(follow):
    printed = follow(blocks(RECIPES["Compare language models over several tasks"]))
    assert re.search(r"^code +300 +coder", printed, re.M)
    assert "By task" in Path("tasks.html").read_text()


@pytest.mark.services
def test_logging_to_mlflow(follow, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    [(_, code)] = blocks(RECIPES["Log the verdict and the report to MLflow"])
    search = """print(len(mlflow.search_runs(filter_string="tags.gate = 'pass'")))"""
    assert follow([("python", code + search)]) == "1\n"
    assert json.loads(next(tmp_path.rglob("result.json")).read_text())["gate"]["verdict"] == "pass"
    assert "lasso may replace ridge" in next(tmp_path.rglob("report.html")).read_text()


def test_the_python_page(follow, server):
    code = "\n".join(code for _, code in blocks((ROOT / "docs/python.md").read_text()))
    assert follow([("python", code)], server.url.removeprefix("http://")).endswith("1.0\npass\n")


def test_the_readmes_curl_gives_the_readmes_answer(follow, server):
    _, curl, (_, shown), *_ = blocks((ROOT / "README.md").read_text())
    job, expected = json.loads(follow([curl], server.url.removeprefix("http://"))), json.loads(shown)
    assert job["status"] == expected["status"]
    assert {name: job["result"][name] for name in expected["result"]} == expected["result"]
