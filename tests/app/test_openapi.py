import re
import subprocess
import sys

import pytest

from foldwise_core.options import DensityOptions, Options
from tests.jobs import succeeded
from tests.processes import Server


@pytest.mark.parametrize(
    ("path", "model"), [("comparisons", Options), ("stability-checks", Options), ("densities", DensityOptions)]
)
def test_the_schema_has_every_option_in_the_query_and_in_the_body(server, path, model):
    operation = server.http.get("/openapi.json").json()["paths"][f"/v1/{path}"]["post"]
    in_query = {each["name"] for each in operation["parameters"] if each["in"] == "query"}
    assert in_query == {"wait", *model.model_fields}
    assert (
        operation["requestBody"]["content"]["application/json"]["schema"]["properties"].keys()
        > model.model_fields.keys()
    )


def test_every_answer_with_a_body_has_a_schema_for_generated_clients(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    answers = [answer for path in paths.values() for each in path.values() for answer in each["responses"].values()]
    assert all(body.get("schema") for answer in answers for body in answer.get("content", {}).values())
    bodies = paths["/v1/jobs/{id}/input"]["get"]["responses"]["200"]["content"]
    assert bodies["application/octet-stream"]["schema"] == {"type": "string", "format": "binary"}


def test_the_explorer_loads_only_from_the_server(server):
    page = server.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "//" not in page and len(assets) == 3
    assert all(server.http.get(asset).is_success for asset in assets)


@pytest.mark.services
def test_schemathesis_finds_no_server_error_no_hang_and_no_answer_outside_the_schema(tmp_path):
    with Server(tmp_path, workers=1, max_work=1e9) as server:
        succeeded(server.http)
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
        command += ["--max-examples", "40", "--seed", "1", "--request-timeout", "30", "--generation-database", "none"]
        command += ["--suppress-health-check", "all"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        assert run.returncode == 0 and re.search(r"Tested: 1\d", run.stdout), run.stdout[-8000:] + run.stderr
        assert "_crashed" not in server.output()
