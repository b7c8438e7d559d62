import numpy as np

from foldwise_workers.storage import Folder


def test_pieces_are_stored_end_to_end(tmp_path):
    random = np.random.default_rng(0)
    pieces, folder = [random.bytes(size) for size in (7, 0, 2**20, 5)], Folder(tmp_path / "inputs")
    folder.put("key", pieces)
    assert bytes(folder.get("key")) == b"".join(pieces)
