"""A flag for every option, made from the options models. They validate the values too."""

import shlex
from functools import cached_property
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from foldwise_core.controls import Control

_REMOTE = "Jobs on a server"

Json = Annotated[bool, typer.Option("--json", metavar="", help="Print JSON and nothing else.")]
Everything = Annotated[bool, typer.Option("--all", metavar="", help="List every model, not just the best 20.")]
Report = Annotated[str | None, typer.Option(metavar="FILE", help="Also write the HTML report to this file.")]
Server = Annotated[
    str | None,
    typer.Option(envvar="FOLDWISE_SERVER", metavar="URL", help="The service to use.", rich_help_panel=_REMOTE),
]
ApiKey = Annotated[
    str | None,
    typer.Option(envvar="FOLDWISE_API_KEY", metavar="KEY", help="Its API key.", rich_help_panel=_REMOTE),
]

_TYPES = {"switch": bool | None, "list": list[str] | None, "map": list[str] | None}


def given(ctx: typer.Context) -> dict[str, Any]:
    """The options that were typed."""
    options: dict[str, Any] = ctx.meta.setdefault("foldwise.options", {})
    return options


def remedy(option: str | None, choices: list[str]) -> str:
    """How to type the option that an error names; empty if no flag would settle it."""
    from foldwise_core.controls import controls
    from foldwise_core.options import DensityOptions, Options

    groups = [*controls(Options).values(), *controls(DensityOptions).values()]
    control = next((each for group in groups for each in group if each.name == option), None)
    if control is None:
        return ""
    flag = control.name.replace("_", "-")
    if control.shape == "switch":
        return f"Try --{flag}" + ("" if choices == ["true"] else f" or --no-{flag}")
    if not choices:
        return f"See --{flag} in --help."
    return f"Try --{flag} {' | '.join(map(shlex.quote, choices[:12]))}{' | ...' if choices[12:] else ''}"


class WithOptions(TyperCommand):
    """Adds the flags only once this command is chosen: building the models would double `foldwise --help`."""

    model = "Options"

    def get_params(self, ctx: Any) -> list[Any]:
        own = super().get_params(ctx)
        remote = [each for each in own if getattr(each, "rich_help_panel", None) == _REMOTE]
        # Panels appear in the order of their first flags.
        return [*(each for each in own if each not in remote), *self._flags, *remote]

    @cached_property
    def _flags(self) -> list[Any]:
        from foldwise_core import options
        from foldwise_core.controls import controls

        grouped = controls(getattr(options, self.model))
        parameters = [_parameter(control, group) for group in grouped for control in grouped[group]]

        def command() -> None: ...

        command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        holder = typer.Typer(add_completion=False)
        holder.command()(command)
        flags = typer.main.get_command(holder).params
        for flag in flags:
            flag.expose_value = False
        return flags


class WithDensityOptions(WithOptions):
    model = "DensityOptions"


def _parameter(control: "Control", group: str) -> Parameter:
    def keep(ctx: typer.Context, value: Any) -> None:
        if value not in (None, [], ()):
            given(ctx)[control.name] = value

    hints = {
        "choice": f" One of: {', '.join(control.choices)}.",
        "list": " Repeatable.",
        "map": " Repeatable.",
    }
    option = typer.Option(
        help=control.description + hints.get(control.shape, ""),
        metavar={"map": "KEY=VALUE", "number": "N", "switch": ""}.get(control.shape, "TEXT"),
        show_default=control.default or False,
        rich_help_panel=group,
        callback=keep,
    )
    annotation = Annotated[_TYPES.get(control.shape, str | None), option]  # type: ignore[valid-type]
    return Parameter(control.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
