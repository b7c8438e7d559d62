"""What people and their tools call columns. Names match in any case and with any punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from foldwise_core.tables.table import Role


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


CUTOFFS = _set("cutoff cutoffdate origin forecastorigin vintage window")
SERIES = _set("uniqueid series seriesid seriesname timeseries tsid sku ticker symbol")
ROW_IDS = _set(
    "id ids row rows rowid rowids rowindex rowidx rownum rownumber rowno uid uuid guid key qid docid exampleid"
    " sampleid instanceid questionid obsid recordid example sample instance observation record case item"
)
UNITS = _set("patient subject participant person user customer client household site hospital school store speaker")
CLOCK = ("year", "quarter", "month", "week", "day", "hour", "minute")
RUNS = _set("run runid runname trial trialid")
"""These name the model if nothing else does, and the repeat otherwise."""

_ROLES: dict[Role, frozenset[str]] = {
    "index": _set("index idx level0 rownames rowname rn"),
    "id": ROW_IDS | SERIES | UNITS,
    "fold": CUTOFFS
    | _set(
        "fold folds foldid kfold cv cvfold cvsplit cviter split splits resample foldassignment partition"
        " iteration testfold valfold validationfold outerfold"
    ),
    "repeat": RUNS | _set("repeat repeats rep repetition replicate replication seed randomseed randomstate"),
    "group": _set("group groups grp cluster clusters"),
    "time": frozenset(CLOCK)
    | _set("t time times ds date dates datetime timestamp timestep timeidx step period yearmonth targetdate"),
    "task": _set("task taskname subtask dataset benchmark subset"),
    "horizon": _set("h horizon lead leadtime stepahead stepsahead"),
    "weight": _set(
        "w wt wts wgt weight weights sampleweight sampleweights samplewt samplingweight caseweight caseweights"
        " rowweight rowweights obsweight observationweight instanceweight exampleweight surveyweight"
    ),
    "target": _set(
        "y ytrue truey ytest yval yobs yactual truth groundtruth gt true truelabel trueclass truevalue obs"
        " observed label labels actual actuals actualvalue actuallabel actualclass target targets outcome class"
        " gold goldlabel response realized realised"
    ),
    "model": _set(
        "model models learner algorithm algo method estimator classifier regressor forecaster system variable"
        " config configuration candidate variant checkpoint pipeline workflow wflow approach llm engine"
    ),
    "ignored": _set(
        "note notes comment comments remark remarks description fittime scoretime traintime predicttime"
        " inferencetime runtime elapsed duration latency latencyms ntrain ntest tstamp"
    ),
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names}
_TAGS = _set("id ids idx index no nr num number name label key code uuid")
"""fold_id, model_name and patient_no take the role of what stands before these."""


@dataclass(frozen=True)
class Tool:
    """A tool whose names mean something else than they usually do."""

    signs: tuple[str, ...] = ()
    """The table is this tool's if each pattern matches a column's name."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    tuned: bool = False
    """Its other columns are tuning parameters, whatever they are called."""
    logged: bool = False
    """It writes a log for each model, whose numeric fields are all measures."""


_TIDYMODELS: dict[str, Role] = {
    "row": "id", "config": "model", "wflowid": "model", "model": "model", "iter": "ignored",
    "caseweights": "weight", "preproc": "ignored",
}  # fmt: skip
TOOLS = (
    Tool((r"\.row", "id2"), _TIDYMODELS | {"id": "repeat", "id2": "fold"}, tuned=True),  # tidymodels, repeated
    Tool((r"\.row",), _TIDYMODELS | {"id": "fold"}, tuned=True),  # tidymodels
    Tool(  # caret
        ("pred", "obs", "row.?index"),
        {"obs": "target", "rowindex": "id", "resample": "fold", "weights": "weight", "model": "model"},
        tuned=True,
    ),
    Tool(("truth", "response"), {"response": "value"}),  # mlr3
    Tool(("row.?id", "fold", "prediction", "correct", "repeat|confidence.*"), {"correct": "target"}),  # OpenML
    Tool(  # lm-evaluation-harness
        ("doc.?id", "doc.?hash|filter|metrics|filtered.?resps"),
        {"target": "ignored", "doc": "ignored", "filter": "ignored"},
        logged=True,
    ),
)

Sense = Literal["loss", "score", "either", "prediction", "residual"]
_SENSES: dict[Sense, frozenset[str]] = {
    "loss": _set(
        "loss losses error errors err mse mae rmse se ae ape mape smape mase nll logloss brier deviance crps wer"
        " cer wrong incorrect misclassified mistake regret perplexity ppl crossentropy xent sqerr abserr"
    ),
    "score": _set(
        "accuracy acc correct correctness exactmatch em f1 bleu chrf meteor rouge rougel auc reward pass passed"
        " success win hit precision recall ndcg mrr iou dice r2 loglik likelihood loglikelihood logprob elpd"
        " solved resolved similarity"
    ),
    "residual": _set("residual residuals resid"),
    "prediction": _set(
        "pred preds predict predicted prediction predictions ypred yhat forecast oof prob probs proba probability"
        " yscore yproba"
    ),
    "either": _set("score scores rating grade"),
}
PLAIN_SCORES = _set("accuracy acc correct exactmatch")
PLAIN_VALUES = PLAIN_SCORES | _set("loss losses error score pred prediction predictions predicted ypred yhat")
AGGREGATES = _set("rmse auc r2 rsq rsquared kappa mean avg average")
"""Words that no model is named after."""
"""Measures that a single row doesn't have."""
PROBABILITIES = _set("p pr prob probs proba probability probabilities confidence pred class")
_QUALIFIERS = _set(
    "y is test val valid validation cv sample row per squared sq abs absolute log norm neg negative mean class"
    " label value values exact match cross entropy zero one hinge pinball hat function at"
)
_VALUES = frozenset({"value"}).union(*_SENSES.values())
_BARE_WORDS = _VALUES | _QUALIFIERS
_NEGATIONS = _set("neg negative minus not")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


@lru_cache(maxsize=2**15)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(unicodedata.normalize("NFKC", name)))


def words(name: str) -> tuple[str, ...]:
    return _words(name[:200])


def key(name: str) -> str:
    return "".join(words(name))


def tool_of(names: Iterable[str]) -> Tool:
    header = "\n".join(names).lower()
    matches = (tool for tool in TOOLS if all(re.search(f"^({sign})$", header, re.M) for sign in tool.signs))
    return next(matches, Tool())


def role_of(name: str) -> Role | None:
    """The role that the name suggests; the column's values may still rule it out."""
    parts, whole = words(name), key(name)
    if whole in _ROLE_OF:
        return _ROLE_OF[whole]
    if name == "#" or re.fullmatch(r"Unnamed: ?\d+.*|__index_level_\d+__|\.\.\.\d+", name, re.I):
        return "index"
    if len(parts) < 2:
        return None
    stem = _ROLE_OF.get("".join(parts[:-1])) if parts[-1] in _TAGS else None
    if stem in ("fold", "repeat", "group", "time", "model", "id", "target"):
        return stem
    if parts[-1] in ("fold", "folds"):
        return "fold"
    if parts[-1] in ("date", "datetime", "timestamp"):
        return "time"
    return "id" if {parts[0], parts[-1]} & {"id", "ids", "idx", "index", "uuid"} else None


def terms(name: str) -> set[str]:
    """Its words, and each pair of neighbours run together, as in exact_match and f1."""
    parts = words(name)
    return {*parts, *map(str.__add__, parts, parts[1:])}


def sense_of(name: str) -> Sense | None:
    """What the name says of the column's values."""
    return _sense_of(name[:200])


@lru_cache(maxsize=2**15)
def _sense_of(name: str) -> Sense | None:
    found = terms(name)
    sense = next((sense for sense, known in _SENSES.items() if not found.isdisjoint(known)), None)
    if sense in ("loss", "score") and not found.isdisjoint(_NEGATIONS):
        return "score" if sense == "loss" else "loss"
    return sense


def is_bare(name: str) -> bool:
    """Whether it names a kind of value and no model, as y_pred and squared_error do and ridge_pred doesn't."""
    return key(name) in _VALUES or (sense_of(name) is not None and _BARE_WORDS.issuperset(words(name)))


def stem(name: str) -> tuple[str, ...]:
    """The words that name the model in ridge_squared_error."""
    return tuple(word for word in words(name) if word not in _BARE_WORDS)
