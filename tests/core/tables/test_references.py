"""Public data sets, posted as saved, against p-values from an independent implementation."""

import json
from pathlib import Path

import httpx
import pytest

DATA = Path(__file__).parents[4] / "shared" / "data"
NEEDS = {
    "competition_2023": {"higher_is_better": False},
    "competition_2024": {"higher_is_better": False},
    "inflation": {"ignore_columns": "t", "higher_is_better": False},
    "livebench_complete_models": {"higher_is_better": True, "missing": "drop_models"},
    "livebench_complete_questions": {"higher_is_better": True, "missing": "drop_rows"},
    "mmlu_pro_complete_questions": {"higher_is_better": True, "missing": "drop_rows"},
    "openml_credit_g": {"ignore_columns": "custom.VirtualBest"},
    "tree_frogs_binary_brier": {"loss": "brier"},
    "tree_frogs_binary_zero_one": {"loss": "zero_one"},
    "tree_frogs_multiclass_brier": {"loss": "brier"},
    "tree_frogs_multiclass_zero_one": {"loss": "zero_one"},
    "tree_frogs_regression_squared_error": {},
}


@pytest.mark.skipif(not DATA.is_dir(), reason="the reference data are not part of the repository")
@pytest.mark.parametrize("name", NEEDS)
def test_a_data_set_gives_its_reference_p_values(name, server):
    case = json.loads((DATA / "peers.json").read_text())["cases"][name]
    options = NEEDS[name] | {"method": "gaussian", "draws": 100_000, "wait": 60}
    content = (DATA / case["file"]).read_bytes()
    result = httpx.post(f"{server.url}/v1/comparisons", params=options, content=content, timeout=90).json()["result"]
    assert result["reading"]["rows"] == case["n"]
    found = {model["name"]: model for model in result["models"]}
    losses = {
        name: 1 - m["estimate"] if options.get("higher_is_better") else m["estimate"] for name, m in found.items()
    }
    assert losses == pytest.approx(case["mean_losses"], rel=1e-9)
    expected = {name: model["p_value"] for name, model in case["gaussian_max"]["models"].items()}
    assert {name: model["p_value"] for name, model in found.items()} == pytest.approx(expected, abs=0.008)
