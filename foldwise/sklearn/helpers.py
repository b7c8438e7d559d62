"""The public calls."""

from typing import Any, Literal, Unpack

import numpy as np

from foldwise import api, papers
from foldwise.sklearn import refits
from foldwise.sklearn.candidates import as_search, candidates, varied
from foldwise.sklearn.plan import Keywords, Plan, check_keywords, plan_for, planned
from foldwise.sklearn.recording import fit_recording
from foldwise_core.engine.method.checks import FEWEST_REFITS
from foldwise_core.errors import InputError, suggestion
from foldwise_core.options import Options
from foldwise_core.results import Result

_INSTEAD = {
    **dict.fromkeys(["folds", "fold_column"], "a splitter as cv"),
    **{f"{role}_column": f"each row's value as {role}s" for role in ("group", "time", "segment", "weight")},
}


def compare(models: Any, X: Any, y: Any = None, **keywords: Any) -> Result:
    """Cross-validate the models, and say which of them could really be the best.

    `models` is a dict of name to estimator, an estimator (with `param_grid`), or a search such as
    `GridSearchCV`, which is left as it was. The keywords are those of `losses` and the options of
    `foldwise.compare`. Each model carries its `params`, and its fit time is its cost unless you give `costs`.
    With `estimand="procedure"` it also makes the `perturbed_risks`.
    """
    refitting = {name: keywords.pop(name) for name in ["n_refits"] if name in keywords}
    given, options = _parted(models, keywords)
    if options.estimand == "procedure":
        made = perturbed_risks(models, X, y, perturbation=options.perturbation, seed=options.seed, **given, **refitting)
    elif refitting:
        raise InputError("n_refits needs estimand=procedure too.", code="missing_option", option="estimand")
    else:
        made = losses(models, X, y, **given)
    return api.compare(**made | keywords)


def check_stability(models: Any, X: Any, y: Any = None, **keywords: Any) -> Result:
    """As `compare`, and also refit without pairs of folds to rate each model's stability."""
    given, options = _parted(models, keywords)
    return papers.check_stability(**stability_refits(models, X, y, seed=options.seed, **given) | keywords)


def losses(models: Any, X: Any, y: Any = None, **keywords: Unpack[Keywords]) -> dict[str, Any]:
    """Each row's cross-validated loss under each model, as keywords for `foldwise.compare` or a client's.

    `cv` is any scikit-learn splitter. The measure is `loss`, else the one behind `scoring`, else the search's,
    else the error rate for classifiers and squared error for the rest. `groups`, `times`, `segments`, `weights`
    and `sample_weight` have a value for each row. A fit that fails raises a `FitError`, unless `skip_failed`.
    """
    found, plan = planned(models, X, y, **keywords)
    return plan.run(found, plan.splits).arguments()


def record(search: Any, X: Any, y: Any = None, **keywords: Unpack[Keywords]) -> dict[str, Any]:
    """Fit the search, as `search.fit(X, y)` would, and return `losses` from its own fits."""
    if as_search(search) is None:
        raise InputError("record takes a search, such as GridSearchCV. For estimators, use losses.", code="no_models")
    for name in keywords.keys() & {"param_grid", "cv", "n_jobs"}:
        raise InputError(f"record runs the search as it is: set {name} on the search.", code="invalid_option")
    plan = plan_for(search.estimator, search, X, y, **keywords)
    params = plan.fitter.params_for(search.estimator)
    outcomes = fit_recording(search, X, y, params, plan.splits, plan.fitter.measure)
    models = varied(search.estimator, search.cv_results_["params"])
    return plan.validation(models, plan.splits, outcomes).arguments()


def perturbed_risks(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    n_refits: int = 40,
    perturbation: Literal["deleted", "replaced", "paired"] = "deleted",
    seed: int = 0,
    **keywords: Unpack[Keywords],
) -> dict[str, Any]:
    """As `losses`, for `estimand="procedure"`: it cross-validates `n_refits` more times, with one row changed.

    `replaced` and `paired` set that many random rows aside as the replacements.
    """
    options = {"estimand": "procedure", "perturbation": perturbation}
    Options.parse(options)
    found, plan = planned(models, X, y, **keywords)
    _check_refittable(plan, "estimand=procedure", ["groups", "times", "segments", "weights"])
    refits.check_partition(plan.splits, "estimand=procedure", repeats=True, fewest=2)
    rows = np.random.default_rng(seed).permutation(np.unique(np.concatenate([test for _, test in plan.splits])))
    most = len(rows) if perturbation == "deleted" else len(rows) // 2
    if not FEWEST_REFITS <= n_refits <= most or (perturbation == "paired" and n_refits % 2):
        raise InputError(
            f"n_refits is {n_refits}. It must be at least {FEWEST_REFITS}, on {len(rows):,} rows at most {most:,}, "
            "and even with perturbation=paired.",
            code="too_few_refits",
        )
    changed = np.repeat(rows[0], n_refits) if perturbation == "paired" else rows[:n_refits]
    spare = rows[:0] if perturbation == "deleted" else rows[-n_refits:]
    base = plan.run(refits.seeded(found, seed), refits.without(plan.splits, spare))
    if perturbation == "deleted":
        refits.warn_of_order(plan.fitter, base)
    return base.arguments() | options | {"perturbed_risks": refits.perturbed(plan.fitter, base, changed, spare)}


def stability_refits(
    models: Any, X: Any, y: Any = None, *, seed: int = 0, **keywords: Unpack[Keywords]
) -> dict[str, Any]:
    """As `losses`, with the `refits` that `foldwise.check_stability` takes."""
    found, plan = planned(models, X, y, **keywords)
    _check_refittable(plan, "A stability check", ["times"])
    refits.check_partition(plan.splits, "A stability check", repeats=False, fewest=3)
    if min(len(test) for _, test in plan.splits) < 2:
        raise InputError("A stability check needs at least two rows in each fold.", code="too_few_rows", option="cv")
    if "groups" in plan.labels and min(len(set(plan.labels["groups"][test])) for _, test in plan.splits) < 2:
        raise InputError(
            "A stability check needs at least two groups in each fold.", code="too_few_groups", option="cv"
        )
    base = plan.run(refits.seeded(found, seed), plan.splits)
    return base.arguments() | {"refits": refits.pair_refits(plan.fitter, base)}


def _parted(models: Any, keywords: dict[str, Any]) -> tuple[Any, Options]:
    """Move the helpers' own keywords out, and check the comparison's options that remain before any fit is spent."""
    for name in keywords.keys() & _INSTEAD:
        raise InputError(f"With estimators, pass {_INSTEAD[name]} in place of {name}.", code="invalid_option")
    ours = Keywords.__optional_keys__
    given = {name: keywords.pop(name) for name in list(keywords) if name in ours or name not in Options.model_fields}
    options = Options.parse(keywords)
    check_keywords(given, also=Options.model_fields)
    names = [model.name for model in candidates(models, given.get("param_grid"))]
    for option in ("baseline", "candidate"):
        if (name := getattr(options, option)) not in [None, *names]:
            raise InputError(
                f"{option} names {name!r}, which is not one of the models.{suggestion(name, names)}",
                code="unknown_model",
                option=option,
                choices=names,
            )
    return given, options


def _check_refittable(plan: Plan, purpose: str, barred: list[str]) -> None:
    if not plan.fitter.measure.is_mean:
        raise InputError(
            f"{purpose} needs a loss for each row, which {plan.fitter.measure.loss} does not have. Pass another loss.",
            code="unsupported_design",
            option="loss",
        )
    for name in plan.labels.keys() & barred:
        raise InputError(f"{purpose} cannot judge rows with {name}.", code="unsupported_design")
