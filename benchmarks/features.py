"""An input and options for every feature, at any size."""

import gzip
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from foldwise_core.options import Kind


@dataclass(frozen=True)
class Feature:
    name: str
    files: list[Path]
    options: dict[str, Any] = field(default_factory=dict)
    kind: Kind = "comparison"
    report: bool = False


def _write_npy(table: pl.DataFrame, path: Path) -> None:
    np.save(path, table.drop("fold").to_numpy(order="c"))


def _write_npz(table: pl.DataFrame, path: Path) -> None:
    np.savez(path, **{column.name: column.to_numpy() for column in table})


FORMATS: dict[str, tuple[Callable[[pl.DataFrame, Path], object], Callable[[Path], object]]] = {
    "csv": (pl.DataFrame.write_csv, pl.read_csv),
    "semicolons": (
        lambda table, path: table.write_csv(path, separator=";", decimal_comma=True),
        lambda path: pl.read_csv(path, separator=";", decimal_comma=True),
    ),
    "utf16": (
        lambda table, path: path.write_text(table.write_csv(separator="\t"), "utf-16"),
        lambda path: pl.read_csv(path.read_text("utf-16").encode(), separator="\t"),
    ),
    "gz": (lambda table, path: path.write_bytes(gzip.compress(table.write_csv().encode(), 1)), pl.read_csv),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "arrow": (pl.DataFrame.write_ipc, pl.read_ipc),
    "records": (pl.DataFrame.write_json, pl.read_json),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
    "xlsx": (lambda table, path: table.to_pandas().to_excel(path, index=False), pl.read_excel),
    "npy": (_write_npy, np.load),
    "npz": (_write_npz, lambda path: dict(np.load(path))),
}


def bare_parse(path: Path) -> object:
    suffix = path.suffix[1:]
    return msgspec.json.decode(path.read_bytes()) if suffix == "json" else FORMATS[suffix][1](path)


def features(rows: int, models: int, folder: Path) -> Iterator[Feature]:
    rng, names = np.random.default_rng(rows), [f"m{r}" for r in range(models)]
    row, signal = np.arange(rows), rng.normal(size=(rows, 1))
    guesses = signal + rng.normal(size=(rows, models)) * np.linspace(0.5, 0.55, models)
    target = signal.ravel() + rng.normal(size=rows)

    def table(values: Any, **columns: Any) -> pl.DataFrame:
        return pl.DataFrame({"fold": row % 5, **columns}).hstack(pl.DataFrame(values, schema=names))

    def saved(name: str, content: pl.DataFrame | dict[str, Any], suffix: str = "parquet") -> list[Path]:
        path = folder / f"{name}.{suffix}"
        if isinstance(content, dict):
            path.write_text(json.dumps(content, default=np.ndarray.tolist))
        else:
            FORMATS[suffix][0](content, path)
        return [path]

    losses = (guesses - target[:, None]) ** 2
    plain = saved("plain", table(losses))
    for suffix in FORMATS:
        # A workbook of a million cells takes minutes to write, and nobody does.
        kept = table(losses).head(200_000 // models) if suffix == "xlsx" else table(losses)
        yield Feature(f"format: {suffix}", saved("losses", kept, suffix))
    yield Feature("format: JSON body", saved("body", {"losses": losses, "folds": row % 5}, "json"))

    long = table(losses, id=row).unpivot(names, index=["id", "fold"], variable_name="model", value_name="loss")
    yield Feature("layout: long", saved("long", long.sample(fraction=1, shuffle=True, seed=0), "csv"))
    parts = long.partition_by("model", include_key=False)
    yield Feature("layout: a file each", [saved(*each, "csv")[0] for each in zip(names, parts, strict=True)])

    regression = saved("regression", table(guesses, y_true=target))
    chances = saved("chances", table(1 / (1 + np.exp(-guesses)), y_true=(target > 0).astype(int)))
    for loss in ("squared", "absolute", "pinball"):
        yield Feature(f"loss: {loss}", regression, {"loss": loss} | ({"quantile": 0.9} if loss == "pinball" else {}))
    for loss in ("log", "brier", "zero_one", "auc", "average_precision", "f1", "precision", "recall"):
        yield Feature(f"loss: {loss}", chances, {"loss": loss})
    yield Feature("loss: hinge", saved("margins", table(guesses, y_true=(target > 0).astype(int))), {"loss": "hinge"})
    counts = table(np.exp(guesses), y_true=rng.poisson(np.exp(signal.ravel())))
    yield Feature("loss: poisson", saved("counts", counts), {"loss": "poisson"})

    yield Feature("design: groups", saved("groups", table(losses, patient=row // 4)), {"group_column": "patient"})
    yield Feature("design: weights", saved("weights", table(losses, sample_weight=rng.random(rows))))
    yield Feature("design: time", saved("time", table(losses, time=row).drop("fold")), {"time_column": "time"})
    yield Feature("design: repeats", saved("repeats", table(losses, id=row // 2, repeat=row % 2)))
    yield Feature("design: leave-one-out", saved("loo", table(losses, id=row).with_columns(fold=row)))
    risks = losses.mean(axis=0) + (losses.mean(axis=0) - losses[:50]) / rows
    procedure = saved("procedure", {"losses": losses, "perturbed_risks": risks}, "json")
    yield Feature("design: procedure", procedure, {"estimand": "procedure"})

    for rule in ("overlap", "screened", "elimination"):
        yield Feature(f"rule: {rule}", plain, {"rule": rule})
    yield Feature("decision: gate", plain, {"baseline": "m1", "candidate": "m0", "margin": "50%"})
    yield Feature("decision: cheapest", plain, {"costs": {name: -r for r, name in enumerate(names)}})
    yield Feature(
        "decision: 7 segments", saved("segments", table(losses, country=row % 7)), {"segment_column": "country"}
    )
    yield Feature("report", plain, report=True)

    yield Feature("job: density", saved("sample", pl.DataFrame({"x": target})), {"max_terms": models}, "density")
    refits = [{"fold": v, "without": w, "losses": 1.01 * losses[v::3]} for v in range(3) for w in range(3) if v != w]
    body = {"losses": losses, "folds": row % 3, "refits": refits}
    yield Feature("job: stability", saved("stability", body, "json"), kind="stability")
