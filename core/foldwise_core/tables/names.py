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
    " sampleid instanceid questionid obsid recordid example sample instance observation record case item filename"
)
UNITS = _set("patient subject participant person user customer client household site hospital school store speaker")
_KIN = UNITS | _set(
    "family families session visit clinic centre center classroom village cohort batch plate donor animal author"
    " annotator rater device video recording conversation dialogue document passage article"
)
"""These may as well be a feature, or a model's family."""
_VARIABLES = _set(
    "survived churn churned fraud spam clicked converted purchased defaulted diagnosis price saleprice sales demand"
    " revenue expected age sex gender male female income"
)
CLOCK = ("year", "quarter", "month", "week", "day", "hour", "minute")
RUNS = _set("run runid runname trial trialid")
"""These name the model if nothing else does, and the repeat otherwise."""

CHOICES = _set("filter metric measure metricname")
"""A column so named tells several measures of one row apart."""
_WEIGHTS = _set("wt wts wgt weight weights gewicht")
_WEIGHED = _set("sample sampling case row obs observation instance example survey importance freq frequency final p")

_ROLES: dict[Role, frozenset[str]] = {
    "index": _set("index idx level0 rownames rowname rn"),
    "id": ROW_IDS | SERIES | UNITS | _set("no nr pid"),
    "fold": CUTOFFS
    | _set(
        "fold folds foldid kfold cv cvfold cvsplit cviter split splits resample foldassignment partition"
        " iter iteration cviteration foldassignments testsplit testfold valfold validationfold outerfold"
    ),
    "repeat": RUNS | _set("repeat repeats rep repetition replicate replication seed randomseed randomstate"),
    "group": _set("group groups grp cluster clusters"),
    "time": frozenset(CLOCK)
    | _set("t time times ds date dates datetime timestamp timestep timeidx step period yearmonth targetdate datum"),
    "task": _set("task taskname subtask dataset benchmark subset"),
    "horizon": _set("h horizon lead leadtime stepahead stepsahead"),
    "weight": _set(" ".join(f"{unit}{word}" for unit in ("", *_WEIGHED) for word in _WEIGHTS) + " w samplew"),
    "target": _set(
        "y ytrue truey ytest yval yobs yactual truth groundtruth gt true truelabel trueclass truevalue obs"
        " observed label labels actual actuals actualvalue actuallabel actualclass target targets outcome class"
        " gold goldlabel response realized realised yreal ygt yvalid targetvalue obsvalue measured"
    ),
    "model": _set(
        "model models learner algorithm algo method estimator classifier regressor forecaster system variable"
        " config configuration candidate variant checkpoint pipeline workflow wflow approach llm engine"
        " arch architecture backbone clf modell modelo modeltype modelversion modelpath modelnameorpath"
    ),
    "ignored": _set(
        "note notes comment comments remark remarks description fittime scoretime traintime predicttime"
        " inferencetime runtime elapsed duration latency latencyms ntrain ntest tstamp"
    ),
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names}
_NUMBERS = _set("id ids idx index uuid no nr num number")
_TAGS = _NUMBERS | _set("name label key code")
"""fold_id, model_name and patient_no take the role of what stands before these."""
_HANDLES = _TAGS | _set("hash token ref uid title url path file")
_TAGGED = {
    name + tag: role
    for name, role in _ROLE_OF.items()
    for tag in _TAGS
    if role in ("fold", "repeat", "group", "time", "model", "id", "target") and len(name) > 1
}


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
        " solved resolved similarity bertscore profit"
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
"""Words that no model is named after."""
AGGREGATES = _set("rmse auc r2 rsq rsquared kappa mean avg average")
"""Measures that a single row doesn't have."""
PROBABILITIES = _set("p pr prob probs proba probability probabilities confidence pred class")
_QUALIFIERS = _set(
    "y is test val valid validation cv sample row per squared sq abs absolute log norm neg negative mean class"
    " label value values exact match cross entropy zero one hinge pinball hat function at"
)
_VALUES = frozenset({"value"}).union(*_SENSES.values())
_BARE_WORDS = _VALUES | _QUALIFIERS
_ASIDES = _WEIGHTS | _set("exposure ipw sw time seconds secs ms latency runtime duration")
_FAMILIES = _set(
    "tree dt cart rpart stump knn nn neighbor neighbors neighbour neighbours nearest median zero majority dummy naive"
    " snaive random rand persistence baseline heuristic"
)
_NEGATIONS = _set("neg negative minus not reduction")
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


@lru_cache(maxsize=2**15)
def _role_of(name: str) -> Role | None:
    parts, whole = words(name), key(name)
    if role := _ROLE_OF.get(whole) or _TAGGED.get(whole):
        return role
    if name == "#" or re.fullmatch(r"Unnamed: ?\d+.*|__index_level_\d+__|\.\.\.\d+", name, re.I):
        return "index"
    if len(parts) < 2:
        return None
    if parts[0] == "y" and parts[1] in ("label", "name", "code"):
        return "target"
    if parts[-1] in ("fold", "folds") or (parts[0] == "fold" and not parts[1].isdigit()):
        return "fold"
    if parts[-1] in ("date", "datetime", "timestamp"):
        return "time"
    return "id" if parts[-1] in _NUMBERS - {"num"} or parts[0] in ("idx", "index", "uuid") or "id" in parts else None


def role_of(name: str) -> Role | None:
    """The role that the name suggests; the column's values may still rule it out."""
    return _role_of(name[:200])


def is_key(name: str) -> bool:
    """Whether its cells are likely names, in which every digit counts."""
    role = role_of(name)
    return role in ("id", "group") or (role == "model" and key(name) in ("model", "modelname", "modelversion"))


def may_be_weight(name: str) -> bool:
    parts = words(name)
    return bool(parts) and not {parts[0], parts[-1]}.isdisjoint(_WEIGHTS | {"exposure", "ipw", "sw"})


def may_be_no_model(name: str) -> bool:
    """class_weight and xgb_time may be models, or a weight and a timing."""
    return not _ASIDES.isdisjoint(words(name)) and (may_be_weight(name) or words(name)[-1] in _ASIDES)


def may_be_group(name: str) -> bool:
    """Whether it names one, as source_document and family_name do. family_size and days_since_visit describe one."""
    parts = words(name)
    parts = parts[:-1] if parts and parts[-1] in _HANDLES else parts
    return 0 < len(parts) <= 2 and parts[-1] in _KIN


def is_variable(name: str) -> bool:
    """Whether it names something in the data, as churn and is_fraud do."""
    return key(name) in _VARIABLES or (len(words(name)) > 1 and words(name)[0] in ("is", "has"))


def is_unsure(name: str) -> bool:
    """Whether it names a weight or a timing as a rule, and a model now and then."""
    return key(name) in ("w", "time", "times", "duration", "runtime", "latency", "elapsed")


def is_model_family(name: str) -> bool:
    """Trees, neighbours and baselines predict values that the target has, so their losses may be whole numbers."""
    return not _FAMILIES.isdisjoint(words(name))


def may_be_target(name: str) -> bool:
    """As actual_sales and price_true are, and prob_true and true_model are not."""
    parts = words(name)
    if len(parts) < 2 or {parts[0], parts[-1]}.isdisjoint({"actual", "actuals", "true", "truth", "observed"}):
        return False
    return not sense_of(name) and (PROBABILITIES | _ROLES["model"] | {"positive", "dgp", "is"}).isdisjoint(parts)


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
    if sense == "residual" and not found.isdisjoint({"abs", "absolute", "sq", "squared"}):
        return "loss"
    is_negated = (
        not found.isdisjoint(_NEGATIONS) or name.startswith(("1-", "1 -")) or words(name)[-2:] == ("no", "error")
    )
    if sense in ("loss", "score") and is_negated:
        return "score" if sense == "loss" else "loss"
    return sense


def is_bare(name: str) -> bool:
    """Whether it names a kind of value and no model, as y_pred and squared_error do and ridge_pred doesn't."""
    return key(name) in _VALUES or (sense_of(name) is not None and _BARE_WORDS.issuperset(words(name)))


def stem(name: str) -> tuple[str, ...]:
    """The words that name the model in ridge_squared_error."""
    return tuple(word for word in words(name) if word not in _BARE_WORDS)
