import numpy as np
import pytest

from foldwise_workers.storage import Folder


@pytest.mark.parametrize("read_soon", [True, False])
@pytest.mark.parametrize(
    "sizes", [[1], [4096], [2**22], [2**22 + 1, 0, 5], [7, 2**23, 2**22 - 7], [1000] * 5000], ids=len
)
def test_pieces_are_stored_end_to_end(tmp_path, sizes, read_soon):
    random = np.random.default_rng(0)
    pieces, folder = [random.bytes(size) for size in sizes], Folder(tmp_path / "inputs")
    folder.put("key", pieces, read_soon)
    assert bytes(folder.get("key")) == b"".join(pieces)
