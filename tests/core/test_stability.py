from itertools import permutations

import numpy as np
import pytest

import foldwise
from foldwise import InputError
from foldwise_core.stability import fold_pairs

FOLDS = np.arange(200) % 4
NAMES = ["still", "steady", "shaky"]


def made(shakes=(0, 0.2, 0.6)):
    rng = np.random.default_rng(0)
    losses = rng.normal(size=(200, 3)) + np.array([5, 5.1, 5.2])
    refits = [
        {"fold": v, "without": w, "losses": losses[v == FOLDS] + w + rng.normal(size=(50, 3)) * shakes}
        for v, w in permutations(range(4), 2)
    ]
    return {"losses": losses, "folds": FOLDS, "models": NAMES, "refits": refits}


def literal(given, contrast):
    losses = given["losses"] @ contrast
    moved = [np.var(losses[each["fold"] == FOLDS] - each["losses"] @ contrast, ddof=1) for each in given["refits"]]
    return np.sqrt(2 * (4 - 2) * np.mean(moved) / np.mean([np.var(losses[v == FOLDS], ddof=1) for v in range(4)]))


def test_instability_follows_the_formula():
    given = made()
    result = foldwise.check_stability(**given)
    expected = [literal(given, each) for each in np.eye(3)]
    assert [model.instability for model in result.models] == pytest.approx(expected, abs=1e-9)
    assert [model.stable for model in result.models] == [True, True, False]
    assert result.summary.startswith("shaky is unstable")


def test_bands_widen_by_what_was_measured_up_to_the_root_of_two():
    given = made(shakes=(0, 0.4, 3)) | {"method": "gaussian"}
    result = foldwise.check_stability(**given)
    factors = [(model.upper - model.estimate) / model.std_error / result.critical_value for model in result.models]
    assert factors == pytest.approx([1, np.sqrt(1 + literal(given, [0, 1, 0]) ** 2 / 2), np.sqrt(2)])


def test_a_pair_widens_by_its_own_instability():
    given = made() | {"method": "gaussian", "baseline": "still", "candidate": "shaky"}
    result = foldwise.check_stability(**given)
    plain = foldwise.compare(**given | {"refits": None})
    factor = (result.gate.bound - result.gate.difference) / (plain.gate.bound - plain.gate.difference)
    assert factor == pytest.approx(np.sqrt(1 + literal(given, [1, 0, -1]) ** 2 / 2))
    assert result.models[2].p_value > plain.models[2].p_value


def test_with_many_folds_a_pair_may_widen_further():
    rng, folds = np.random.default_rng(0), np.arange(240) % 24
    losses = rng.normal(size=(240, 2))
    refits = [{"fold": v, "without": w, "losses": rng.normal(size=(10, 2))} for v, w in fold_pairs(24)]
    given = {"folds": folds, "models": ["a", "b"], "baseline": "a", "candidate": "b", "method": "gaussian"}
    wide, plain = foldwise.check_stability(losses, refits=refits, **given).gate, foldwise.compare(losses, **given).gate
    assert (wide.bound - wide.difference) / (plain.bound - plain.difference) == pytest.approx(np.sqrt(1 + 24 / 8))


def test_stable_models_are_called_so():
    assert foldwise.check_stability(**made((0, 0.1, 0.1))).summary.startswith("Every model is stable")


@pytest.mark.parametrize("design", [{"groups": np.arange(200)}, {"weights": np.tile([1, 1, 1, 1, 1.01], 40)}])
def test_groups_of_one_and_nearly_even_weights_change_little(design):
    plain, other = foldwise.check_stability(**made()), foldwise.check_stability(**made(), **design)
    expected = [model.instability for model in plain.models]
    assert [model.instability for model in other.models] == pytest.approx(expected, abs=0.01)


def test_constant_and_identical_columns_give_finite_numbers():
    given = made()
    for table in [given["losses"], *(each["losses"] for each in given["refits"])]:
        table[:, 1] = table[:, 0] = 0.1
    given["losses"][:, 2] = 0
    result = foldwise.check_stability(**given)
    assert [model.instability for model in result.models] == [0, 0, 1000]
    assert np.isfinite([(model.lower, model.upper, model.p_value) for model in result.models]).all()


def test_too_few_Pairs_folds_are_warned_of():
    given = made()
    assert not foldwise.check_stability(**given).warnings
    assert foldwise.check_stability(**given | {"refits": given["refits"][:2]}).warnings[0].code == "few_refits"


def test_many_folds_are_paired_in_a_cycle():
    assert len(fold_pairs(5)) == 10
    assert set(fold_pairs(6)) == {(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (0, 5)}


ONE = {"fold": 0, "without": 1, "losses": np.ones((50, 3))}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"refits": None}, "needs `refits`"),
        ({"folds": FOLDS % 2, "refits": [ONE | {"losses": np.ones((100, 3))}]}, "three folds"),
        ({"refits": [ONE | {"without": 0}]}, r"refits\[0\]"),
        ({"refits": [ONE, ONE]}, r"refits\[1\]"),
        ({"refits": [ONE | {"losses": np.ones((49, 3))}]}, r"refits\[0\]"),
        ({"times": np.arange(200)}, "backtest"),
        ({"test_set": True}, "test_set"),
    ],
)
def test_what_cannot_be_judged_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        foldwise.check_stability(**made() | change)


def test_folds_of_one_group_each_are_refused_and_not_called_stable():
    with pytest.raises(InputError, match="several groups in each"):
        foldwise.check_stability(**made(shakes=(0, 3, 3)), groups=FOLDS)


def test_the_scale_of_the_weights_changes_nothing():
    weights = np.linspace(1, 2, 200)
    plain, huge = (foldwise.check_stability(**made(), weights=weights * scale) for scale in (1, 1e307))
    assert [each.instability for each in huge.models] == pytest.approx([each.instability for each in plain.models])
