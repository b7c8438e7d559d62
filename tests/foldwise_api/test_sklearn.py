import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import config_context, datasets, metrics
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, cross_val_predict
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

import foldwise
from foldwise import InputError
from foldwise import sklearn as helpers
from foldwise.sklearn.validation import levelled

X, Y = datasets.make_regression(60, 4, noise=20, random_state=0)
XC, YC = datasets.make_classification(90, 5, weights=[0.65], flip_y=0.2, random_state=0)
X3, Y3 = datasets.load_iris(return_X_y=True)
MODELS = {"ridge": Ridge(3.0), "mean": DummyRegressor()}
SQUARED = "neg_mean_squared_error"
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 60)


def ridges(**keywords):
    return GridSearchCV(Ridge(), {"alpha": [0.1, 30]}, **{"scoring": SQUARED, "cv": 3} | keywords)


def logistics(**keywords):
    return GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=3, **keywords)


def estimates(result):
    return np.array([model.estimate for model in result.models])


def test_losses_are_those_of_cross_val_predict_in_the_rows_order():
    cv = KFold(4, shuffle=True, random_state=1)
    out = helpers.losses(MODELS, X, Y, cv=cv)
    expected = np.column_stack([(cross_val_predict(each, X, Y, cv=cv) - Y) ** 2 for each in MODELS.values()])
    np.testing.assert_allclose(out["losses"], expected)
    for fold, (_, test) in enumerate(cv.split(X)):
        assert list(np.flatnonzero(out["folds"] == fold)) == list(test)
    result = foldwise.compare(**out)
    assert (result.confidence_set, result.cheapest.name) == (["ridge"], "ridge")
    assert (result.models[0].params, result.reading.measure) == ({"alpha": 3.0}, "squared error")


@pytest.mark.parametrize(
    ("scoring", "as_score", "tolerance"),
    [
        (None, lambda loss: 1 - loss, 1e-9),
        ("neg_log_loss", np.negative, 1e-9),
        ("neg_brier_score", np.negative, 1e-9),
        ("roc_auc", np.positive, 1e-9),
        ("accuracy", np.positive, 1e-9),
        (metrics.make_scorer(metrics.roc_auc_score), np.positive, 1e-9),
        (metrics.make_scorer(metrics.roc_auc_score, response_method="predict_proba"), np.positive, 1e-9),
        # These two pool the folds, whose classes differ a little in size.
        ("balanced_accuracy", np.positive, 0.005),
        (metrics.make_scorer(metrics.recall_score, pos_label=0), np.positive, 0.005),
    ],
)
def test_a_classifier_search_is_compared_by_its_own_scoring(scoring, as_score, tolerance):
    search = logistics(scoring=scoring)
    scores = as_score(estimates(helpers.compare(search, XC, YC)))
    assert not hasattr(search, "cv_results_")
    np.testing.assert_allclose(scores, search.fit(XC, YC).cv_results_["mean_test_score"], atol=tolerance)


@pytest.mark.parametrize("name", ["f1", "precision"])
def test_a_metric_of_decisions_is_that_of_the_pooled_predictions(name):
    model, labels = LogisticRegression(), np.array(["no", "yes"])[YC]
    result = helpers.compare({"m": model}, XC, labels, loss=name, positive_class="no")
    expected = getattr(metrics, f"{name}_score")(labels, cross_val_predict(model, XC, labels), pos_label="no")
    assert result.models[0].estimate == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "scoring",
    [
        SQUARED,
        "neg_mean_absolute_error",
        metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False),
    ],
)
@pytest.mark.parametrize(
    "cv",
    [
        selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        selection.ShuffleSplit(6, test_size=0.3, random_state=0),
        selection.ShuffleSplit(1, test_size=0.5, random_state=0),
        selection.TimeSeriesSplit(3),
    ],
)
def test_any_splitter_gives_the_searchs_own_means(cv, scoring):
    search = ridges(cv=cv, scoring=scoring)
    result = foldwise.compare(**helpers.record(search, X, Y))
    np.testing.assert_allclose(estimates(result), -search.cv_results_["mean_test_score"])
    assert result.reading.rows <= len(X)


def test_leave_one_out_and_walking_forward_are_recognised():
    assert helpers.compare(MODELS, X[:15], Y[:15], cv=selection.LeaveOneOut()).reading.folds == 15
    assert list(helpers.losses(MODELS, X, Y, cv=selection.TimeSeriesSplit(3))["times"]) == list(range(15, 60))
    assert "times" not in helpers.losses(MODELS, X, Y)


def test_a_metrics_repeats_are_grouped_by_row():
    search = logistics(scoring="roc_auc").set_params(cv=selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2))
    result = foldwise.compare(**helpers.record(search, XC, YC))
    np.testing.assert_allclose(estimates(result), search.cv_results_["mean_test_score"])
    assert result.reading.groups == 90


def test_groups_stay_within_one_fold():
    out = helpers.losses(MODELS, X, Y, groups=[f"g{row % 12}" for row in range(60)], cv=4)
    assert pd.Series(out["folds"]).groupby(out["groups"]).nunique().max() == 1
    assert foldwise.compare(**out).reading.groups == 12


def test_sample_weights_reach_a_pipelines_fit_and_the_losses():
    pipeline = make_pipeline(StandardScaler(), Ridge(10))
    predicted = cross_val_predict(pipeline, X, Y, params={"ridge__sample_weight": WEIGHTS})
    result = helpers.compare({"m": pipeline}, X, Y, sample_weight=WEIGHTS)
    assert result.models[0].estimate == pytest.approx(np.average((predicted - Y) ** 2, weights=WEIGHTS))


@pytest.mark.parametrize(
    "wrap", [sparse.coo_array, np.ndarray.tolist, lambda x: pd.DataFrame(x, index=range(60, 0, -1))]
)
def test_any_container_gives_the_same_losses(wrap):
    out = helpers.losses(MODELS, wrap(X), pd.Series(Y, index=range(60, 0, -1)))
    np.testing.assert_allclose(out["losses"], helpers.losses(MODELS, X, Y)["losses"], rtol=0.02, atol=0.5)


@pytest.mark.parametrize("classes", [2, 3])
def test_hinge_loss_on_a_precomputed_kernel(classes):
    x, y = X3[-50 * classes :], Y3[-50 * classes :]
    model = SVC(kernel="precomputed")
    scores = cross_val_predict(model, x @ x.T, y, method="decision_function")
    assert helpers.losses({"m": model}, x @ x.T, y, loss="hinge")["losses"].mean() == pytest.approx(
        metrics.hinge_loss(y, scores)
    )


def test_a_class_that_a_fit_never_saw_has_probability_zero():
    out = helpers.losses({"m": LogisticRegression(max_iter=500)}, X3, Y3, cv=KFold(3), loss="log")
    np.testing.assert_allclose(out["losses"], -np.log(np.finfo(float).eps))


def test_a_function_or_a_log_likelihood_can_be_the_measure():
    cubes = helpers.losses(MODELS, X, Y, loss=lambda y, predicted: np.abs(y - predicted) ** 3)["losses"]
    np.testing.assert_allclose(cubes, helpers.losses(MODELS, X, Y)["losses"] ** 1.5)
    search = GridSearchCV(KernelDensity(), {"bandwidth": [0.1, 0.7]}, cv=3)
    result = foldwise.compare(**helpers.record(search, X))
    np.testing.assert_allclose(estimates(result) * 20, search.cv_results_["mean_test_score"])
    assert result.best == "bandwidth=0.7"


@pytest.mark.parametrize(
    "search",
    [
        ridges(scoring="neg_median_absolute_error"),
        ridges(scoring=lambda model, x, y: 0.0),
        ridges(scoring=metrics.make_scorer(metrics.mean_squared_error)),
        ridges(scoring=[SQUARED, "r2"], refit=False),
        ridges(scoring="d2_absolute_error_score"),
        logistics(scoring="jaccard"),
        logistics(scoring="roc_auc_ovo"),
        logistics(scoring=metrics.make_scorer(metrics.f1_score, zero_division=1)),
        logistics(scoring=metrics.make_scorer(metrics.log_loss, greater_is_better=False)),
        GridSearchCV(PoissonRegressor(), {"alpha": [1]}),
    ],
)
def test_a_score_that_is_none_of_ours_is_refused_not_replaced(search):
    with pytest.raises(InputError, match="Pass loss"):
        helpers.compare(search, XC, YC)


def on_one_split(model, grid, scoring):
    """Where there is no mean over folds, the search's score is the measure itself."""
    return GridSearchCV(model, grid, scoring=scoring, cv=selection.ShuffleSplit(1, test_size=0.6, random_state=0))


@pytest.mark.parametrize("call", [helpers.losses, helpers.record])
@pytest.mark.parametrize(
    "scoring",
    [
        *("r2", "neg_root_mean_squared_error", "neg_root_mean_squared_log_error", "neg_mean_absolute_percentage_error"),
        *("balanced_accuracy", "matthews_corrcoef", "f1_macro", "precision_weighted", "recall_micro", "roc_auc_ovr"),
        *("neg_brier_score", metrics.make_scorer(metrics.precision_score, average="macro", zero_division=0)),
    ],
)
def test_the_estimate_is_the_scorers_own_value(scoring, call):
    if scoring == "r2" or "error" in str(scoring):
        search, data = on_one_split(Ridge(), {"alpha": [0.1, 30]}, scoring), (X, Y + 1000)
    else:
        search = on_one_split(LogisticRegression(), {"C": [0.05, 1]}, scoring)
        data = X3[:, :2], np.array(["z", "b", "k"])[Y3]
    found = estimates(foldwise.compare(**call(search, *data)))
    np.testing.assert_allclose(found, abs(clone(search).fit(*data).cv_results_["mean_test_score"]))


def test_a_threshold_moves_the_accuracy_too():
    chances = cross_val_predict(LogisticRegression(), XC, YC, method="predict_proba")[:, 1]
    result = helpers.compare({"m": LogisticRegression()}, XC, YC, loss="accuracy", threshold=0.8)
    assert result.models[0].estimate == pytest.approx(metrics.accuracy_score(YC, chances >= 0.8))


def test_a_margin_is_in_the_scorers_units():
    gate = {"baseline": "alpha=0.1", "candidate": "alpha=30", "margin": 0.5}
    result = helpers.compare(ridges(scoring="r2"), X, Y, **gate)
    assert (result.gate.verdict, -0.5 < result.gate.difference < 0) == ("pass", True)


@pytest.mark.parametrize("scoring", ["r2", "neg_root_mean_squared_error"])
def test_a_metric_over_several_outputs_is_refused(scoring):
    with pytest.raises(InputError, match="several outputs"):
        helpers.compare(ridges(scoring=scoring), X, np.c_[Y, 100 * Y[::-1]])


def test_a_generator_of_splits_is_left_to_its_search_and_named_once_used_up():
    search = ridges(cv=KFold(3).split(X))
    np.testing.assert_allclose(
        estimates(helpers.compare(search, X, Y)), -search.fit(X, Y).cv_results_["mean_test_score"]
    )
    with pytest.raises(InputError, match="generator is used up"):
        helpers.compare(ridges(cv=KFold(3).split(X)).fit(X, Y), X, Y)


def test_a_grid_names_its_models_and_keeps_their_params():
    grid = {"ridge__alpha": np.array([0.1, 1.0, 1.00001]), "standardscaler": [StandardScaler()]}
    result = helpers.compare(make_pipeline(StandardScaler(), Ridge()), X, Y, param_grid=grid)
    assert [model.name for model in result.models][1:] == [
        "alpha=1 standardscaler=StandardScaler()",
        "alpha=1 standardscaler=StandardScaler() #2",
    ]
    assert result.models[0].params == {"ridge__alpha": 0.1, "standardscaler": "StandardScaler()"}


def test_names_that_the_reader_tidies_keep_their_costs():
    assert helpers.compare({" padded ": Ridge(), 2.0: DummyRegressor()}, X, Y).cheapest.name == "padded"


def test_a_fitted_random_search_keeps_its_candidates():
    search = RandomizedSearchCV(Ridge(), {"alpha": stats.loguniform(0.1, 100)}, n_iter=3, cv=3).fit(X, Y)
    assert helpers.losses(search, X, Y)["params"] == search.cv_results_["params"]


def test_a_failed_fit_is_named():
    models = MODELS | {"broken": Ridge(-1)}
    with pytest.raises(helpers.FitError, match=r"'broken' failed on fold 0: .*'alpha' parameter of Ridge"):
        helpers.losses(models, X, Y)
    with pytest.warns(UserWarning, match="'broken' failed"):
        assert helpers.losses(models, X, Y, skip_failed=True)["models"] == ["ridge", "mean"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", [helpers.losses, helpers.record])
def test_a_search_that_tolerates_failures_has_them_left_out(call):
    with pytest.warns(UserWarning, match="Left out.*'alpha=-1' failed"):
        assert call(GridSearchCV(Ridge(), {"alpha": [-1, 1]}), X, Y)["models"] == ["alpha=1"]


@pytest.mark.parametrize(
    "keywords",
    [
        {"n_jobs": 2},
        {"scoring": None, "return_train_score": True},
        {"scoring": {"fit": "r2", "error": SQUARED}, "refit": "error"},
    ],
)
def test_recording_leaves_the_search_as_its_own_fit_would(keywords):
    search = ridges(**keywords)
    plain = clone(search).fit(X, Y, sample_weight=WEIGHTS)
    out = helpers.record(search, X, Y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(out["losses"], helpers.losses(plain, X, Y, sample_weight=WEIGHTS)["losses"])
    search = pickle.loads(pickle.dumps(search))
    assert repr(search) == repr(plain)
    assert repr(search.scorer_) == repr(plain.scorer_)
    assert search.cv_results_.keys() == plain.cv_results_.keys()
    assert (search.best_score_, search.score(X, Y)) == pytest.approx((plain.best_score_, plain.score(X, Y)))


def test_a_loss_that_fails_does_not_spoil_the_search():
    search = GridSearchCV(SVC(), {"C": [0.1, 1]}, cv=3)
    with pytest.raises(helpers.FitError, match="predict_proba"):
        helpers.record(search, XC, YC, loss="log")
    assert search.best_score_ == clone(search).fit(XC, YC).best_score_


def test_recording_takes_a_scorer_that_gives_several_scores():
    search = ridges(scoring=lambda model, x, y: {"fit": model.score(x, y), "one": 1}, refit="fit")
    assert helpers.record(search, X, Y, loss="absolute")["losses"].shape == (60, 2)
    assert search.best_score_ == ridges(scoring="r2").fit(X, Y).best_score_


def test_recording_fits_no_more_than_the_search(monkeypatch):
    fits, fit = [], Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, x, y: fits.append(1) or fit(self, x, y))
    helpers.record(ridges(), X, Y)
    assert len(fits) == 2 * 3 + 1


def test_recording_follows_metadata_routing():
    with config_context(enable_metadata_routing=True):
        scorer = metrics.get_scorer(SQUARED).set_score_request(sample_weight=True)
        search = ridges(scoring=scorer).set_params(estimator=Ridge().set_fit_request(sample_weight=True))
        helpers.record(search, X, Y, sample_weight=WEIGHTS)
    assert search.best_score_ == pytest.approx(ridges().fit(X, Y, sample_weight=WEIGHTS).best_score_)


def mean_risk(y, folds):
    return np.mean([(y[row] - y[folds != folds[row]].mean()) ** 2 for row in range(len(y))])


def test_deleted_risks_are_cross_validations_without_one_row_each():
    out = helpers.perturbed_risks({"mean": DummyRegressor()}, X[:21], Y[:21], cv=3, n_refits=21)
    expected = [mean_risk(np.delete(Y[:21], row), np.delete(out["folds"], row)) for row in range(21)]
    np.testing.assert_allclose(np.sort(out["perturbed_risks"].ravel()), np.sort(expected))


@pytest.mark.parametrize(("perturbation", "rows_changed"), [("replaced", 20), ("paired", 1)])
def test_replaced_risks_swap_one_row_for_one_set_aside(perturbation, rows_changed):
    # Predicting zero makes each row's loss its own target squared, so a risk tells which rows were swapped.
    zero = {"zero": DummyRegressor(strategy="constant", constant=0)}
    out = helpers.perturbed_risks(zero, X, Y, cv=2, n_refits=20, perturbation=perturbation)
    kept = out["losses"].ravel()
    spare = np.setdiff1d(Y**2, kept)
    possible = kept.mean() + (spare - kept[:, None]) / 40
    _, rows, spares = np.nonzero(np.abs(out["perturbed_risks"][:, :, None] - possible) < 1e-7)
    assert (len(rows), len(set(rows)), len(set(spares))) == (20, rows_changed, 20)


def test_deleting_rows_under_a_forest_advises_replacing_them():
    models = {"forest": RandomForestRegressor(1), "mean": DummyRegressor()}
    with pytest.warns(UserWarning, match="fit of forest depends on the order"):
        helpers.perturbed_risks(models, X, Y, cv=2, n_refits=20)


def test_one_call_judges_the_procedure():
    result = helpers.compare(MODELS, X, Y, cv=2, estimand="procedure", n_refits=20)
    assert "expected risk" in result.summary


def test_stability_refits_leave_out_two_folds():
    out = helpers.stability_refits({"mean": DummyRegressor()}, X, Y, cv=KFold(4, shuffle=True, random_state=0))
    assert len({(each["fold"], each["without"]) for each in out["refits"]}) == 12
    for each in out["refits"]:
        mean = Y[~np.isin(out["folds"], [each["fold"], each["without"]])].mean()
        np.testing.assert_allclose(each["losses"].ravel(), (Y[out["folds"] == each["fold"]] - mean) ** 2)


def test_a_deep_tree_is_unstable_and_a_mean_is_not():
    result = helpers.check_stability({"mean": DummyRegressor(), "tree": DecisionTreeRegressor()}, X, Y)
    assert [model.stable for model in result.models] == [True, False]


def test_refits_fix_the_estimators_randomness():
    first, second = (helpers.stability_refits({"tree": ExtraTreeRegressor()}, X, Y, cv=3) for _ in range(2))
    np.testing.assert_array_equal(first["refits"][0]["losses"], second["refits"][0]["losses"])


@pytest.mark.parametrize(
    ("call", "keywords", "words"),
    [
        (helpers.stability_refits, {"cv": 2}, "at least 3 folds"),
        (helpers.stability_refits, {"cv": selection.LeaveOneOut()}, "two rows"),
        (helpers.stability_refits, {"cv": selection.TimeSeriesSplit()}, "every row once"),
        (helpers.perturbed_risks, {"cv": selection.ShuffleSplit()}, "equally often"),
        (helpers.perturbed_risks, {"groups": np.arange(60)}, "groups"),
        (helpers.perturbed_risks, {"n_refits": 5}, "at least 20"),
        (helpers.losses, {"weights": [1, 2]}, "60 rows"),
        (helpers.losses, {"n_job": 2}, "n_jobs"),
        (helpers.compare, {"n_job": 2}, "n_jobs"),
        (helpers.compare, {"n_refits": 20}, "estimand"),
        (helpers.compare, {"alpha": 3}, "alpha"),
        (helpers.compare, {"baseline": "brokn"}, "broken"),
        (helpers.record, {}, "takes a search"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(call, keywords, words):
    with pytest.raises(InputError, match=words):
        call({"broken": Ridge(-1)}, X, Y, **keywords)


def test_the_progress_bar_counts_the_fits(capsys):
    helpers.losses(MODELS, X, Y)
    assert capsys.readouterr() == ("", "")
    helpers.losses(MODELS, X, Y, progress=True)
    shown = capsys.readouterr().err
    assert "10 fits" in shown
    assert "100%" in shown


def test_without_scikit_learn_the_message_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import foldwise; foldwise.sklearn"
    assert "foldwise[sklearn]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def test_fit_times_that_differ_by_noise_are_equal_costs():
    assert levelled([0.004, 0.001, 2.2, 0.1, 2.0, 0.12, 3.0]) == [0.001, 0.001, 2.0, 0.1, 2.0, 0.1, 3.0]
    costs = helpers.losses(ridges(), X, Y)["costs"]
    assert list(costs.values()) == levelled(list(costs.values()))


@pytest.mark.parametrize("cv", [KFold(3, shuffle=True, random_state=0), selection.RepeatedKFold(random_state=0)])
def test_segments_follow_their_rows(cv):
    segments = np.where(Y > 0, "high", "low")
    result = helpers.compare({"zero": DummyRegressor(strategy="constant", constant=0)}, X, Y, cv=cv, segments=segments)
    expected = {name: np.mean(Y[segments == name] ** 2) for name in ("high", "low")}
    assert {each.name: each.models[0].estimate for each in result.segments} == pytest.approx(expected)


def test_leaving_one_group_out_is_refused_for_stability_before_any_fit():
    with pytest.raises(InputError, match="two groups in each fold"):
        helpers.check_stability({"bad": Ridge(-1)}, X, Y, groups=np.arange(60) % 6, cv=selection.LeaveOneGroupOut())


@pytest.mark.parametrize(
    ("y", "keywords", "words"),
    [
        (Y, {"folds": np.arange(60) % 3}, "a splitter as cv"),
        (Y, {"segment_column": "country"}, "each row's value as segments"),
        (np.r_[Y[:3], np.nan, Y[4:]], {}, "Row 4 of y is missing"),
    ],
)
def test_a_mistake_in_the_call_is_not_blamed_on_a_model(y, keywords, words):
    with pytest.raises(InputError, match=words):
        helpers.compare({"bad": Ridge(-1)}, X, y, **keywords)
