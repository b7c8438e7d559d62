"""An installed copy, outside the checkout and without the lock file, serves the README's first request."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.processes import MORTAL, free_port

ROOT = Path(__file__).parents[1]


@pytest.mark.services
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_the_example(source, tmp_path):
    def uv(*arguments):
        subprocess.run([shutil.which("uv"), "--quiet", *map(str, arguments)], check=True, cwd=tmp_path)

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        requirement = next(tmp_path.glob("*.whl"))
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", requirement)

    port = free_port()
    command = [tmp_path / "venv/bin/foldwise", "serve", "--port", str(port)]
    with subprocess.Popen(MORTAL + command, cwd=tmp_path, env=os.environ | {"FOLDWISE_DATA_DIR": "data"}) as server:
        try:
            # Connecting is retried, with back-off, until the server is up.
            with httpx.Client(transport=httpx.HTTPTransport(retries=9), timeout=120) as client:
                example = (ROOT / "examples/predictions.csv").read_bytes()
                job = client.post(f"http://127.0.0.1:{port}/v1/comparisons?wait=100", content=example).json()
                for page in ("/", "/docs", f"/v1/jobs/{job['id']}/report"):
                    assert client.get(f"http://127.0.0.1:{port}{page}").status_code == 200
        finally:
            server.terminate()
    assert job["result"]["confidence_set"][:2] == ["ridge", "lasso"]
    assert "tree" not in job["result"]["confidence_set"]
