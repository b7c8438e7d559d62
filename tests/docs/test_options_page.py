import re
from pathlib import Path

import pytest

from foldwise_core.controls import controls
from foldwise_core.options import CommonOptions, DensityOptions, Options

PAGE = (Path(__file__).parents[2] / "docs" / "options.md").read_text()
MEASURES = (Path(__file__).parents[2] / "docs" / "measures.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S))


def rows(section):
    return {name: rest for name, *rest in re.findall(r"^\| `(\w+)` \| (.+?) \| (.+) \|$", SECTIONS[section], re.M)}


def assert_documented(members, documented):
    assert documented.keys() == {control.name for control in members}
    for control in members:
        default, meaning = documented[control.name]
        assert "".join(re.findall(r"`(.+)`", default)) == control.default, control.name
        meaning += MEASURES if control.name == "loss" else ""
        assert set(control.choices) <= set(re.findall(r"`(\w+)`", meaning)), control.name


@pytest.mark.parametrize(("group", "members"), controls(Options).items())
def test_each_option_is_listed_in_its_group_with_its_default_and_choices(group, members):
    assert_documented(members, rows(group))


def test_so_is_each_option_of_a_density_job():
    members = [each for group in controls(DensityOptions).values() for each in group]
    assert_documented([each for each in members if each.name not in CommonOptions.model_fields], rows("Density jobs"))
    assert all(f"`{name}`" in SECTIONS["Density jobs"] for name in CommonOptions.model_fields)
