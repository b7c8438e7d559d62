import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("grid_search", "C=1 has the lowest log loss"),
        ("procedure", "expected risk"),
        ("stability", "tree is unstable"),
        ("density", "peaks at a radius of 12."),
    ],
)
def test_the_example_runs(name, says, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert says in capsys.readouterr().out
