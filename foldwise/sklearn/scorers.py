"""The measure behind a scikit-learn scorer. A scorer that no measure agrees with is refused."""

from collections.abc import Mapping
from typing import Any

from sklearn import metrics

from foldwise_core.errors import InputError
from foldwise_core.loss_names import loss_named
from foldwise_core.measures import MEASURES

_USUAL: dict[str, list[Any]] = {"zero_division": [0, "warn"], "multi_class": ["ovr"], "scale_by_half": ["auto"]}
"""The keywords of scikit-learn's metrics that change nothing, with these values."""
_RESPONSES = {"numbers": "predict", "classes": "predict", "decisions": "predict", "probabilities": "predict_proba"}


def behind(scoring: Any) -> dict[str, Any]:
    """The `loss` and its options, and the `responses` that the scorer tries in turn."""
    scorer = metrics.get_scorer(scoring)
    function, keywords = getattr(scorer, "_score_func", None), dict(getattr(scorer, "_kwargs", {}))
    loss = _loss_of(function, keywords.pop("average", "binary"))
    found = {"loss": loss, "positive_class": keywords.pop("pos_label", None if loss == "auc" else 1)}
    if loss == "pinball":
        found["quantile"] = keywords.pop("alpha", 0.5)
    if loss is None or any(value not in _USUAL.get(name, []) for name, value in keywords.items()):
        raise unmatched(f"scoring={scoring!r} is none of the measures that foldwise can put an interval on.")
    measure, responses = MEASURES[loss], scorer._response_method
    responses = (responses,) if isinstance(responses, str) else tuple(responses)
    if (scorer._sign > 0) != measure.higher_is_better:  # make_scorer maximises unless it is told otherwise
        raise unmatched(f"scoring={scoring!r} prefers the model with the worse {measure.words}.")
    if responses[0] != _RESPONSES.get(measure.takes, "decision_function" if loss == "hinge" else responses[0]):
        raise unmatched(f"scoring={scoring!r} takes the {measure.words} of what {responses[0]} gives.")
    return found | {"responses": responses}


def _loss_of(function: Any, average: str | None) -> str | None:
    name = getattr(function, "__name__", "")
    if getattr(metrics, name, None) is not function:
        return None
    if function is metrics.brier_score_loss:
        return "neg_brier_score"
    try:
        loss: str = loss_named(name)
    except InputError:
        return None
    if average == "binary" or (loss, average) == ("auc", "macro"):
        return loss
    return f"{loss}_{average}" if f"{loss}_{average}" in MEASURES else None


def named_scorings(search: Any) -> Mapping[str, Any] | None:
    """A search's scorings by name, if it was given a collection of them."""
    if isinstance(search.scoring, list | tuple | set):
        return {name: name for name in search.scoring}
    return search.scoring if isinstance(search.scoring, Mapping) else None


def scoring_of(search: Any) -> Any:
    if (named := named_scorings(search)) is None:
        return search.scoring
    if len(named) > 1 and search.refit not in named:
        raise unmatched(f"The search has several scores ({', '.join(named)}), and its refit names none of them.")
    return named[search.refit] if len(named) > 1 else next(iter(named.values()))


def unmatched(reason: str) -> InputError:
    return InputError(
        f"{reason} Pass loss: one of {', '.join(MEASURES)}, or a function (y_true, y_pred) that gives each row's loss.",
        code="unsupported_scoring",
        option="loss",
        choices=MEASURES,
    )
