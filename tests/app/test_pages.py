"""The upload page and the report, in real Chromium."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import foldwise
from tests.processes import Server

EXAMPLE = Path(__file__).parents[2] / "examples" / "predictions.csv"
KEYS = {"ann": "a" * 32, "reviewer": "r" * 32, "bob": "b" * 32}
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
OFFLINE += ["--disable-component-update", "--disable-sync"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = f"ann:{KEYS['ann']},ann:{KEYS['reviewer']}:read,bob:{KEYS['bob']}"
    with Server(tmp_path_factory.mktemp("keyed"), api_keys=keys) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a page, and at the end checks that it logged nothing unexpected and asked no other host."""
    logged, strays, pages = [], [], []

    def opened(url, allowed=None, **settings):
        page = browser.new_page(**settings)
        page.on("console", lambda line: (allowed and allowed in line.text) or logged.append(line.text))
        page.on("pageerror", lambda error: logged.append(error))
        page.on("dialog", lambda dialog: (logged.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(url) or strays.append(request.url))
        page.goto(url)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert (logged, strays) == ([], [])


def drop(page, name, text):
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.querySelector("#drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        [name, text],
    )


def table(header, values):
    return "\n".join([header, *(",".join(map(str, row)) for row in values)])


def test_the_page_lists_only_the_callers_jobs_under_a_strict_policy(keyed):
    def home(holder):
        return keyed.http.get("/", auth=("any", KEYS[holder]))

    files = {"file": ("<img src=x>.csv", EXAMPLE.read_bytes())}
    job = keyed.http.post("/v1/comparisons?wait=60", files=files, auth=("", KEYS["ann"])).json()
    assert f"v1/jobs/{job['id']}/report" in home("ann").text
    assert "&lt;img src=x&gt;.csv" in home("ann").text
    assert job["id"] not in home("bob").text
    assert job["id"] in home("reviewer").text
    assert re.search(r"<form id=\"form\"[^>]* hidden>", home("reviewer").text)
    assert keyed.http.get("/").status_code == 401
    policy = home("ann").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


@pytest.mark.services
def test_from_a_chosen_file_to_the_verdict(visit, server):
    page = visit(server.url)
    page.set_input_files("#picker", EXAMPLE)
    expect(page.locator("#reading")).to_contain_text("6 models, 442 rows, 5 folds")
    page.fill("[name=baseline]", "tree")
    page.fill("[name=candidate]", "ridge")
    page.get_by_role("button", name="Compare").click()

    expect(page.locator("#verdict h1")).to_contain_text("Pass: ridge may replace tree")
    expect(page.locator(".summary")).to_have_text(foldwise.compare(EXAMPLE, baseline="tree", candidate="ridge").summary)
    assert page.locator("#bands .row .bar").first.evaluate("bar => getComputedStyle(bar).strokeWidth") == "3px"

    page.goto(server.url)
    page.locator(".job").first.click()
    expect(page.locator("#verdict h1")).to_contain_text("Pass")


@pytest.mark.services
def test_a_refusal_becomes_a_control_and_names_stay_text(visit, keyed):
    page = visit(keyed.url, allowed="422", http_credentials={"username": "any", "password": KEYS["bob"]})
    names = ["<script>alert(1)</script>", "<img src=x onerror=alert(2)>", "=1+1"]
    values = np.random.default_rng(0).gamma(2, [1, 3, 5], (60, 3))
    drop(page, "<b>losses.csv", table(",".join(names), [*values, [1, "", 2]]))

    expect(page.locator("#remedy code")).to_have_text("missing")
    page.locator("#remedy select").select_option("drop_rows")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#reading")).to_contain_text("3 models, 60 rows")
    expect(page.locator("#reading")).to_contain_text(", ".join(names))
    page.get_by_role("button", name="Compare").click()

    expect(page.locator("#verdict h1")).to_have_text(f"Only {names[0]} could be the best")
    expect(page.locator("#table td:first-child")).to_have_text(names)
    expect(page.locator("#bands svg title").first).to_contain_text(names[0])
    page.goto(keyed.url)
    expect(page.locator(".job").first).to_contain_text(names[0])


@pytest.mark.services
def test_a_question_of_the_reader_can_be_answered(visit, server):
    page = visit(server.url, allowed="422")
    drop(page, "scores.csv", table("a,b", np.random.default_rng(0).beta([8, 2], [2, 8], (60, 2))))
    expect(page.locator("#remedy code")).to_have_text("higher_is_better")
    page.locator("#remedy select").select_option("true")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#reading")).to_contain_text("higher is better")


@pytest.mark.services
def test_files_can_be_renamed_and_marked_as_the_true_values(visit, server):
    page, (truth, noise) = visit(server.url, allowed="422"), np.random.default_rng(0).normal(size=(2, 40))
    drop(page, "out.csv", table("id,prediction", enumerate(truth + noise)))
    drop(page, "out.csv", table("id,prediction", enumerate(truth + 2 * noise)))
    drop(page, "y.csv", table("id,y_true", enumerate(truth)))
    page.locator("#files input").nth(0).fill("live.csv")
    page.locator("#files input").nth(1).fill("new.csv")
    page.locator("#files input").nth(1).blur()
    page.locator("#files select").nth(2).select_option("true values")
    expect(page.locator("#reading")).to_contain_text("live, new")
    expect(page.locator("#reading")).to_contain_text("squared error")


@pytest.mark.services
def test_a_long_job_shows_progress_survives_a_reload_and_can_be_cancelled(visit, server):
    page, values = visit(server.url), np.random.default_rng(0).gamma(2, size=(30, 1400)).round(3)
    drop(page, "wide.csv", table(",".join(f"net{j}" for j in range(1400)), values))
    page.get_by_text("Method", exact=True).click()
    page.fill("[name=draws]", "1000000")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#state")).to_contain_text("Running")
    page.reload()
    expect(page.locator("#state")).to_contain_text("Running")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#problem")).to_contain_text("cancelled")


@pytest.mark.services
@pytest.mark.parametrize("models", [3, 300])
def test_a_saved_report_fits_a_phone_in_the_dark(visit, tmp_path, models):
    names = [f"{'Pipeline' * 12}({j % 7}, {j})" for j in range(models)]
    result = foldwise.compare(np.random.default_rng(0).gamma(2, 1e9, (40, models)), models=names, baseline=names[0])
    (path := tmp_path / "report.html").write_text(foldwise.report(result), encoding="utf-8")
    page = visit(path.as_uri(), viewport={"width": 360, "height": 640}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#table .scroll").first.evaluate("table => table.scrollWidth <= table.clientWidth")
    assert page.locator("#bands .row > svg").first.bounding_box()["width"] > 300
    ground = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(ground) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert page.evaluate(ground) == "rgb(255, 255, 255)"
