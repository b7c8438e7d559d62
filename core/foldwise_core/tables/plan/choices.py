"""The plan: every choice that turns a table into losses, and where it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from foldwise_core.loss_names import Loss
from foldwise_core.options import Options
from foldwise_core.tables.plan.tools import Tool
from foldwise_core.tables.table import Outputs, Role, Table
from foldwise_core.tables.target import Target

Source = Literal["option", "tool", "name", "values", "default"]
_NAMED: tuple[Role, ...] = ("fold", "repeat", "group", "series", "time", "weight", "target", "model", "value", "id")
OPTION_OF: dict[Role, str] = {role: f"{role}_column" for role in _NAMED}
OPTION_OF |= {"segment": "segment_column", "scale": "scale_by", "ignored": "ignore_columns"}


@dataclass(frozen=True)
class Plan:
    options: Options = field(repr=False)
    tool: Tool = field(default=Tool(), repr=False)
    roles: Mapping[Role, list[str]] = field(default_factory=dict)
    """A column may have two roles, such as series and segment."""
    target: Target | None = field(default=None, repr=False)
    outputs: Outputs = field(default=Outputs())
    rivals: Sequence[Outputs] = ()
    """Other columns that could as well be the outputs, such as another measure's."""
    key: Sequence[str] = ()
    """The columns that say which lines are the same row."""
    loss: Loss = "given"
    form: Literal["given", "residuals", "numbers", "quantiles", "labels", "classes", "one class"] = "given"
    """What the loss is taken of. `classes` is a value for each class, and `one class` the positive one's alone."""
    higher_is_better: bool | None = None
    measure: str = "loss"
    positive_class: str | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)
    """By the name of a role or a field."""
    notes: Sequence[str] = ()

    def __getitem__(self, role: Role) -> list[str]:
        return self.roles.get(role, [])

    def choosing(self, source: Source, **choices: Any) -> "Plan":
        return replace(self, **choices, sources={**self.sources, **dict.fromkeys(choices, source)})

    def casting(self, role: Role, found: Sequence[str], source: Source = "name") -> "Plan":
        """With exactly these columns in the role. What an option said stays its word."""
        source = "option" if self.was_told(role) else source
        return replace(self, roles={**self.roles, role: list(found)}, sources={**self.sources, role: source})

    def ignoring(self, role: Role, note: str = "") -> "Plan":
        roles = {**self.roles, "ignored": self["ignored"] + self[role], role: []}
        return replace(self, roles=roles, notes=[*self.notes, note] if note else self.notes)

    def was_told(self, choice: str) -> bool:
        return self.sources.get(choice) == "option"

    def spare(self, table: Table) -> list[str]:
        """The columns that have no role and are no model's."""
        taken = set(self.outputs.columns).union(*self.roles.values())
        return [name for name in table.columns if name not in taken]

    @property
    def naming(self) -> list[str]:
        """The columns that say whose a line is. With none, each line is every model's."""
        return self["model"] + self["tuning"]

    @property
    def scorers(self) -> list[str]:
        """The columns that tell a row's lines apart."""
        return self.naming + self["repeat"] + self["level"]
