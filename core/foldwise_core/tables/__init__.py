"""From what users send to a loss matrix: bytes -> table -> a role for each column -> rows x models.

`formats` makes tables, `sheets` gives their columns roles, and `pipeline` scores, pairs and checks the rows.
"""

from foldwise_core.tables.arrays import ARRAYS
from foldwise_core.tables.pins import pinned
from foldwise_core.tables.python import as_uploads
from foldwise_core.tables.reading import read_data, read_uploads
from foldwise_core.tables.samples import read_sample

__all__ = ["ARRAYS", "as_uploads", "pinned", "read_data", "read_sample", "read_uploads"]
