"""The options as a person meets them: as flags, as the fields of a form and as rows in the docs."""

from dataclasses import dataclass
from typing import Any, Literal

from foldwise_core.options import CommonOptions

MAIN, DECISIONS, COLUMNS, INPUT, METHOD, SERVICE = GROUPS = (
    "Main options",
    "Decisions",
    "Columns",
    "More on the input",
    "Method",
    "Jobs on a server",
)

# An option that is in none of these is about the input.
_MEMBERS = {
    MAIN: "alpha loss higher_is_better test_set max_terms basis support design",
    DECISIONS: "baseline candidate margin at_least at_most planned_rows costs segment_column segment_rule "
    "segment_margin average",
    METHOD: "method rule simultaneous draws seed estimand perturbation n_folds train_size grid_points nonnegative",
    SERVICE: "tags callback_url",
}
_GROUP_OF = {name: group for group, names in _MEMBERS.items() for name in names.split()}

Shape = Literal["switch", "choice", "number", "text", "list", "map"]
_SHAPE_OF: dict[str, Shape] = {
    "boolean": "switch",
    "object": "map",
    "array": "list",
    "string": "text",
    "number": "number",
    "integer": "number",
}


@dataclass(frozen=True)
class Control:
    name: str
    description: str
    shape: Shape
    choices: tuple[str, ...]
    default: str
    """As it would be typed; empty where there is none."""


def controls(model: type[CommonOptions]) -> dict[str, list[Control]]:
    """Every option of the model by group, the most used groups first."""
    grouped: dict[str, list[Control]] = {group: [] for group in GROUPS}
    schemas = model.model_json_schema()["properties"]
    for name in [name for name in {**_GROUP_OF, **schemas} if name in schemas]:
        group = _GROUP_OF.get(name, COLUMNS if "_column" in name else INPUT)
        grouped[group].append(_control(name, schemas[name]))
    return {group: members for group, members in grouped.items() if members}


def _control(name: str, schema: dict[str, Any]) -> Control:
    forms = schema.get("anyOf", [schema])
    types = {form["type"] for form in forms}
    choices = tuple(forms[0].get("enum", ()))
    shape = "choice" if choices else next(shape for kind, shape in _SHAPE_OF.items() if kind in types)
    default = "" if schema["default"] in (None, [], {}) else str(schema["default"]).lower().removesuffix(".0")
    return Control(name, schema["description"], shape, choices, default)
