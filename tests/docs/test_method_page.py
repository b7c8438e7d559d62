import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
LINKS = re.findall(r"\[`(?:\w+\.)?(\w+)`\]\((\S+\.py)\)", (DOCS / "method.md").read_text())


def test_the_four_equations_link_to_the_paper_module():
    assert {"covariance", "band", "overlap", "difference"} <= {name for name, file in LINKS if "paper" in file}


@pytest.mark.parametrize(("name", "file"), sorted(set(LINKS)))
def test_each_link_leads_to_its_function(name, file):
    assert f"\ndef {name}(" in (DOCS / file).read_text()
