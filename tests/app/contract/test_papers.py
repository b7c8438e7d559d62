"""The procedure's risk, stability checks and densities give the library's answers over HTTP."""

import json

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

import foldwise
from tests.jobs import npy, problem

X, Y = make_regression(60, 4, noise=20, random_state=0)
MODELS = {"ridge": Ridge(), "tree": DecisionTreeRegressor(), "mean": DummyRegressor()}
SAMPLE = np.random.default_rng(0).gamma(3, 10, 500)


@pytest.fixture
def client(service):
    with foldwise.Client(service.url, api_key="ann-key") as opened:
        yield opened


def posted(service, route, body, **options):
    content = body if isinstance(body, bytes) else json.dumps(body, default=np.ndarray.tolist)
    return service.http.post(f"/v1/{route}", content=content, params={"wait": 100, **options})


def result_of(response, kind):
    job = response.json()
    assert (job.get("kind"), job.get("status")) == (kind, "succeeded"), job
    return foldwise.Result.model_validate(job["result"])


@pytest.mark.parametrize("perturbation", ["deleted", "replaced", "paired"])
def test_the_procedures_risk(service, client, perturbation):
    made = foldwise.sklearn.perturbed_risks({"ridge": Ridge()}, X, Y, cv=2, n_refits=20, perturbation=perturbation)
    expected = foldwise.compare(**made)
    assert "expected risk" in expected.summary
    assert client.compare(**made).models == expected.models
    assert result_of(posted(service, "comparisons", made), "comparison").models == expected.models


def test_a_stability_check(service, client):
    made = foldwise.sklearn.stability_refits(MODELS, X, Y)
    expected = foldwise.check_stability(**made)
    assert [model.stable for model in expected.models] == [True, False, True]
    assert client.check_stability(**made).models == expected.models
    response = posted(service, "stability-checks", made)
    assert result_of(response, "stability").models == expected.models
    assert "unstable" in service.http.get(f"/v1/jobs/{response.json()['id']}/report").text
    problem(posted(service, "stability-checks", {"losses": made["losses"], "folds": made["folds"]}), 422)


@pytest.mark.parametrize(
    "body",
    [{"sample": SAMPLE}, npy(SAMPLE), "\n".join(["minutes", *map(str, SAMPLE)]).encode()],
    ids=["json", "npy", "csv"],
)
def test_a_density(service, body):
    options = {"design": "incomplete", "train_size": 450, "max_terms": 20}
    result = result_of(posted(service, "densities", body, support="0,200", **options), "density")
    expected = foldwise.density(SAMPLE, support=(0, 200), **options)
    assert (result.models, result.terms, result.density) == (expected.models, expected.terms, expected.density)


def test_a_density_can_be_rerun_and_reported(service):
    job = posted(service, "densities", {"sample": SAMPLE}).json()
    again = posted(service, f"jobs/{job['id']}/rerun", {"max_terms": 12})
    assert result_of(again, "density").models == foldwise.density(SAMPLE, max_terms=12).models
    assert "<svg" in service.http.get(f"/v1/jobs/{job['id']}/report").text


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"sample": SAMPLE, "support": [0, 10]}, "outside_support"),
        ({"sample": SAMPLE[:5]}, "too_few_rows"),
        ({"sample": [2.0] * 50}, "constant_sample"),
    ],
)
def test_a_sample_without_a_density_is_refused(service, body, code):
    problem(posted(service, "densities", body), 422, code)


@pytest.mark.parametrize(
    "search",
    [
        {"scoring": "roc_auc", "cv": ShuffleSplit(3, test_size=0.5, random_state=0)},
        {"scoring": "neg_log_loss", "cv": TimeSeriesSplit(3)},
        {"scoring": "balanced_accuracy"},
    ],
)
def test_the_client_takes_what_a_search_recorded(client, search):
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, **search)
    recorded = foldwise.sklearn.record(search, *make_classification(80, 5, random_state=0))
    result, expected = client.compare(**recorded), foldwise.compare(**recorded)
    assert (result.models, result.cheapest, result.summary) == (expected.models, expected.cheapest, expected.summary)
