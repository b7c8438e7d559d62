"""Templates and styles, as the report and the upload page share them."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from foldwise_core.display import notation


def environment(package: str) -> Environment:
    """Finds a template in the package, or else among the report's. Every value is escaped."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("foldwise_app.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        number=notation.number,
        printable=notation.printable,
        shortened=lambda text, most: notation.shortened(notation.printable(text), most),
        commas=lambda count: f"{count:,}",
        percent=lambda share: f"{100 * share:.2f}%",
    )
    return templates


def stylesheet(templates: Environment, name: str) -> str:
    return "\n".join(templates.get_template(each).render() for each in ("theme.css", name))
