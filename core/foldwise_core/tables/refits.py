"""What comes beside the losses: each model's parameters, perturbed risks, and the refits of a stability check."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise_core.evidence import Evidence, Floats, Refit
from foldwise_core.options import Options
from foldwise_core.tables import cells, columns
from foldwise_core.tables.arrays import floats, invalid
from foldwise_core.tables.design import Rows
from foldwise_core.tables.table import listed, quoted


def with_extras(
    evidence: Evidence, rows: Rows, arrays: Mapping[str, Any], sent: list[str], options: Options
) -> Evidence:
    """`sent` are the models as they came, before any was left out."""
    if "params" in arrays:
        evidence = replace(evidence, params=_params(arrays["params"], sent, evidence.models))
    if ("perturbed_risks" in arrays or "refits" in arrays) and (
        rows.kept is not None or options.where or options.scale_by
    ):
        raise invalid("refits and perturbed_risks speak of the losses as they are, so no row can be dropped or scaled.")
    if "perturbed_risks" in arrays:
        evidence = replace(
            evidence, perturbed_risks=_by_model(arrays["perturbed_risks"], "perturbed_risks", sent, evidence)
        )
    if "refits" in arrays:
        evidence = replace(evidence, refits=_refits(arrays["refits"], rows, sent, evidence))
    return evidence


def plain(value: Any) -> Any:
    """As JSON can hold it. An estimator among the parameters becomes its description."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {cells.spelled(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    is_number = (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 2**63)
    return value if value is None or is_number else cells.tidy(str(value))


def _params(value: Any, sent: list[str], models: tuple[str, ...]) -> tuple[dict[str, Any], ...]:
    value = plain(value)
    known = dict(zip(sent, value, strict=True)) if isinstance(value, list) and len(value) == len(sent) else value
    if (
        not isinstance(known, dict)
        or not known.keys() <= set(sent)
        or not all(isinstance(each, dict) for each in known.values())
    ):
        raise invalid(
            f"params must have an object for each of the {len(sent)} models, in a list or by the model's name."
        )
    return tuple(known.get(name, {}) for name in models)


def _by_model(value: Any, name: str, sent: list[str], evidence: Evidence) -> Floats:
    if isinstance(value, Mapping):
        sent, value = [cells.spelled(model) for model in value], floats(list(value.values()), name).T
    matrix = floats(value, name)
    if matrix.ndim != 2 or matrix.shape[1] != len(sent) or not set(evidence.models) <= set(sent):
        raise invalid(f"Each row of {name} must have a value for each model ({listed(evidence.models)}).")
    if tuple(sent) != evidence.models:
        place = {model: index for index, model in enumerate(sent)}
        matrix = matrix[:, [place[model] for model in evidence.models]]
    if not np.isfinite(matrix).all():
        row, model = np.argwhere(~np.isfinite(matrix))[0]
        raise invalid(f"Row {row + 1:,} of {name} is missing or infinite for {quoted(evidence.models[model])}.")
    return matrix


def _refits(value: Any, rows: Rows, sent: list[str], evidence: Evidence) -> tuple[Refit, ...]:
    labels = None if evidence.folds is None else rows.of("fold")
    if labels is None or evidence.folds is None:
        raise invalid("refits need the fold of each row, from one round of cross-validation. Send folds too.")
    if not isinstance(value, list | tuple) or not all(
        isinstance(each, Mapping) and each.keys() == {"fold", "without", "losses"} for each in value
    ):
        raise invalid('refits must be a list of {"fold": v, "without": w, "losses": [[...]]}.')
    code = {name: index for index, name in enumerate(columns.labelled(labels).names)}
    sizes = np.bincount(evidence.folds)
    refits: dict[tuple[int, int], Refit] = {}
    for index, each in enumerate(value):
        name = f"refits[{index}]"
        fold, without = (
            code.get(cells.class_key(cells.spelled(plain(each[side]))), -1) for side in ("fold", "without")
        )
        if min(fold, without) < 0 or fold == without or (fold, without) in refits:
            raise invalid(f"{name} must name two different folds out of {listed(code)}, and each pair comes once.")
        losses = _by_model(each["losses"], f"{name}.losses", sent, evidence)
        if len(losses) != sizes[fold]:
            raise invalid(f"{name}.losses has {len(losses):,} rows, but its fold has {sizes[fold]:,}.")
        refits[fold, without] = Refit(fold, without, losses)
    return tuple(refits.values())
