"""How a result is shown. The CSV, the terminal, notebooks and the report all start from here."""

from foldwise_core.display.records import rows, to_csv, to_frame
from foldwise_core.display.views import to_html, to_text

__all__ = ["rows", "to_csv", "to_frame", "to_html", "to_text"]
