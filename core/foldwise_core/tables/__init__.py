"""From what users send to a loss matrix."""

import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Evidence, Floats, Refit
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import Options
from foldwise_core.results import Reading
from foldwise_core.uploads import Upload

ARRAYS = (
    *("losses", "y_true", "predictions", "folds", "groups", "times", "weights"),
    *("models", "labels", "params", "perturbed_risks", "refits"),
)


def read_uploads(
    uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED
) -> tuple[Options, Evidence]:
    content, arrays, siblings = uploads[0].content, {}, {}
    try:
        if content.startswith(b"\x93NUMPY"):
            arrays = {"losses": np.load(io.BytesIO(content))}
        elif content.lstrip().startswith(b"{"):
            body = json.loads(content)
            arrays = {key: value for key, value in body.items() if key in ARRAYS}
            siblings = {key: value for key, value in body.items() if key not in ARRAYS}
        else:
            import polars as pl

            frame = pl.read_csv(content, infer_schema_length=None)
            columns = {each.name: each.to_numpy() for each in frame if each.name not in ("", "id")}
            arrays = {"folds": columns.pop("fold", None), "y_true": columns.pop("y_true", None)}
            arrays["losses" if arrays["y_true"] is None else "predictions"] = columns
    except Exception as error:
        raise InputError(f"The input cannot be read: {error}", code="unreadable") from None
    options = Options.parse({**siblings, **given})
    return options, read_data(None, arrays, options, limits)


def read_data(data: Any, arrays: Mapping[str, Any], options: Options, limits: Limits = UNLIMITED) -> Evidence:
    if isinstance(data, str | Path):
        return read_uploads(as_uploads(data, arrays), options.model_dump(exclude_unset=True), limits)[1]
    given = {key: value for key, value in arrays.items() if value is not None}
    values = data if data is not None else given.get("losses", given.get("predictions"))
    names = given.get("models")
    try:
        if isinstance(values, Mapping):
            names, values = list(values), np.array(list(values.values()), float).T
        values = np.asarray(values, float)
        rows, count = values.shape
    except (ValueError, TypeError) as error:
        raise InputError(f"The losses are not a matrix: {error}", code="unreadable") from None
    loss = options.loss or ("squared" if "y_true" in given else "given")
    truth = np.asarray(given["y_true"], float) if "y_true" in given else None
    if truth is not None and loss == "squared":
        values = (values - truth[:, None]) ** 2
    elif loss in ("f1", "precision", "recall"):
        values = (values >= 0.5).astype(float)
    if not np.isfinite(values).all():
        raise InputError("Some values are missing or infinite.", code="missing_values", option="missing")
    coded = {
        key: np.unique(given[key], return_inverse=True)
        for key in ("folds", "groups", "times")
        if key in given
    }
    codes = {key: value[1] for key, value in coded.items()}
    metric = loss in ("auc", "average_precision", "f1", "precision", "recall")
    reading = Reading(
        layout="wide",
        rows=rows,
        models=count,
        loss=loss,
        higher_is_better=metric or bool(options.higher_is_better),
        **{key: len(coded[key][0]) for key in ("folds", "groups") if key in coded},
    )
    refits = tuple(
        Refit(
            *map(int, np.searchsorted(coded["folds"][0], [each["fold"], each["without"]])),
            np.asarray(each["losses"], float),
        )
        for each in given.get("refits", ())
    )
    floats = {key: np.asarray(given[key], float) for key in ("weights", "perturbed_risks") if key in given}
    models = tuple(names) if names is not None else tuple(f"model_{j + 1}" for j in range(count))
    return Evidence(
        values,
        models,
        reading,
        positives=truth == 1 if metric else None,
        refits=refits,
        params=tuple(given["params"]) if "params" in given else None,
        **codes,
        **floats,
    )


def as_uploads(data: Any, arrays: Mapping[str, Any]) -> list[Upload]:
    if isinstance(data, str | Path):
        return [Upload(str(data), Path(data).read_bytes())]
    body = {key: value for key, value in {"losses": data, **arrays}.items() if value is not None}
    return [Upload("arrays.json", json.dumps(body, default=lambda array: array.tolist()).encode())]


def pinned(options: Options, evidence: Evidence) -> dict[str, Any]:
    return {"loss": evidence.reading.loss, "higher_is_better": evidence.reading.higher_is_better}


def read_sample(
    uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED
) -> tuple[dict[str, Any], Floats]:
    body = json.loads(uploads[0].content)
    sample = np.asarray(body.pop("sample"), float)
    return {**body, **given}, sample
