"""Recognising models that are one model at several values of a tuning parameter."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise_core.results import ModelResult

_FEWEST_POINTS = 5

# The hyphen of `gbm-3` is no minus sign, but that of `shift=-3` is.
_NUMBER = re.compile(r"((?:(?<![^\W_])-)?(?:\d+(?:\.\d+)?|(?<!\w)\.\d+)(?:[eE][-+]?\d+)?)")
_WORD = re.compile(r"[^\W\d_]\w*")

# Numbers that only tell models apart: a line through them would show a trend where there is none.
_COUNTERS = {"", "m", "v", "model", "run", "trial", "seed", "random_state", "candidate", "config", "column"}


@dataclass(frozen=True)
class TuningPath:
    parameter: str
    values: list[float]
    """Rising."""
    models: list[ModelResult]

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest value in the confidence set."""
        kept = [value for value, model in zip(self.values, self.models, strict=True) if model.in_set]
        return kept[0], kept[-1]


def tuning_path(models: Sequence[ModelResult]) -> TuningPath | None:
    """The path, if the models' params, or else their names, differ in just one number."""
    if len(models) < _FEWEST_POINTS:
        return None
    varying = _varying_param(models) if all(model.params for model in models) else _varying_number(models)
    if varying is None:
        return None
    parameter, values = varying
    numeric = all(type(value) in (int, float) and abs(value) < 1e300 for value in values)
    if not numeric or len(set(values)) < len(values) or parameter.lower().rpartition("__")[2] in _COUNTERS:
        return None
    order = sorted(range(len(models)), key=values.__getitem__)
    return TuningPath(parameter, [values[j] for j in order], [models[j] for j in order])


def _varying_param(models: Sequence[ModelResult]) -> tuple[str, list[Any]] | None:
    return _only_varying([model.params or {} for model in models])


def _varying_number(models: Sequence[ModelResult]) -> tuple[str, list[Any]] | None:
    # Splitting puts text at the even places and numbers at the odd ones.
    pieces = [dict(enumerate(_NUMBER.split(model.name))) for model in models]
    varying = _only_varying(pieces)
    if varying is None or varying[0] % 2 == 0:
        return None
    place, values = varying
    words = _WORD.findall("".join(pieces[0][before] for before in range(place)))
    return words[-1].rstrip("_") if words else "", [float(value) for value in values]


def _only_varying(settings: Sequence[Mapping[Any, Any]]) -> tuple[Any, list[Any]] | None:
    first = settings[0]
    if any(each.keys() != first.keys() for each in settings):
        return None
    keys = [key for key in first if any(each[key] != first[key] for each in settings)]
    return (keys[0], [each[keys[0]] for each in settings]) if len(keys) == 1 else None
