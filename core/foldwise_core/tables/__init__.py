"""From what users send to a loss matrix. `reading` runs these steps, for HTTP, the command line and Python alike.

1. Bytes to a table: `formats` picks `delimited` (with `header`), `workbook`, `columnar` or `documents` (with
   `regular`); `python` takes frames and paths, and `arrays` named arrays. `margins` trims totals and empty rows.
2. Several files: `files` names their models, tasks and folds, and joins the labels.
3. A role for each column, making a `sheets.Sheet`: `names` is the vocabulary, `roles` finds what describes the rows,
   and `outputs` (with `classes`) what the models produced. `strays`, `doubts` and `summaries` ask or refuse.
4. Roles to a matrix, in `pipeline`: `lines` gives each line its model, `keys` its row and `scoring` its loss; `matrix`
   lays them out, `direction` says which way is better, and `design` (with `times`) how the rows hang together.
   `clusters` asks about groups that went unused.

`cells`, `columns`, `table` and `frames` are the data types; `pins`, `refits` and `samples` serve other requests.
`ready` passes a clean matrix of losses straight through.
"""

from foldwise_core.tables.arrays import ARRAYS
from foldwise_core.tables.formats import as_utf8
from foldwise_core.tables.pins import pinned
from foldwise_core.tables.python import as_uploads
from foldwise_core.tables.reading import read_data, read_uploads
from foldwise_core.tables.samples import read_sample

__all__ = ["ARRAYS", "as_uploads", "as_utf8", "pinned", "read_data", "read_sample", "read_uploads"]
