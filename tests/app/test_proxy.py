"""Under a prefix, behind nginx, which by default rewrites Host."""

import re

import httpx
import pytest

import foldwise
from tests.jobs import KEYS, SMALL, bearer, losses, problem
from tests.processes import Server
from tests.stack import Nginx

pytestmark = pytest.mark.services
ROOT = "/tools/foldwise"


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("behind"), root_path=f"{ROOT}/", api_keys=KEYS, workers=1) as server:
        yield server


@pytest.mark.parametrize("upstream_path", ["", "/"], ids=["passed on", "stripped"])
def test_every_address_that_the_service_gives_is_under_the_prefix(behind, tmp_path, upstream_path):
    location = f"location {ROOT}/ {{ proxy_pass {behind.url}{upstream_path}; }}"
    with Nginx(tmp_path, location) as proxy, httpx.Client(base_url=proxy.url, timeout=120, trust_env=False) as http:
        assert http.get(f"{ROOT}/readyz").is_success
        problem(http.get(f"{ROOT}/v1/jobs"), 401)
        http.headers.update(bearer("ann-key"))
        assert http.get(http.post(f"{ROOT}/v1/comparisons", content=SMALL).headers["location"]).json()["id"]
        explorer = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", http.get(f"{ROOT}/docs").text)
        assert len(explorer) == 4 and all(http.get(each).is_success for each in explorer)
        assert http.get(f"{ROOT}/openapi.json").json()["servers"] == [{"url": ROOT}]
        with foldwise.Client(proxy.url + ROOT, "ann-key", trust_env=False) as client:
            assert client.compare(losses()).models == foldwise.compare(losses()).models


def test_the_bare_prefix_leads_to_the_page(behind):
    assert behind.http.get(ROOT).headers["location"] == f"{ROOT}/"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-Forwarded-Host": "public.localhost"}, 200),
        ({"X-Forwarded-Host": "other.localhost"}, 403),
        ({"X-Requested-With": "foldwise", "Sec-Fetch-Site": "cross-site"}, 403),
        ({}, 403),
    ],
)
def test_an_origin_other_than_host_needs_the_proxys_word(behind, headers, status):
    headers = headers | bearer("ann-key") | {"Origin": "http://public.localhost"}
    assert behind.http.post(f"{ROOT}/v1/readings", content=SMALL, headers=headers).status_code == status
