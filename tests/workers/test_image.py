"""What can be checked of the Dockerfile without building it."""

import json
import re
import subprocess
import sys
import tomllib

from tests.processes import environment, free_port
from tests.stack import ROOT


def health_check(port):
    _, *arguments = json.loads(re.search(r"HEALTHCHECK[^[]*(\[.*)", (ROOT / "Dockerfile").read_text())[1])
    proxied = environment() | {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    command = [sys.executable, *(each.replace("8000", str(port)) for each in arguments)]
    return subprocess.run(command, env=proxied, capture_output=True).returncode


def test_the_health_check_follows_the_server_whatever_proxy_is_set(server):
    assert (health_check(server.http.base_url.port), health_check(free_port())) == (0, 1)


def test_the_build_is_given_every_file_of_the_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [project["project"]["readme"], *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    assert {f"!{path.partition('/')[0]}" for path in needed} <= set((ROOT / ".dockerignore").read_text().split())
