import os
from contextlib import closing

import pytest

from foldwise_workers.storage import Folder


def refuse(*_, **__):
    raise PermissionError("This file system has no links.")


@pytest.mark.parametrize("linkable", [True, False])
def test_a_scratch_file_leaves_nothing_unless_it_is_put(tmp_path, monkeypatch, linkable):
    if not linkable:
        monkeypatch.setattr(os, "link", refuse)
    content, folder = os.urandom(2**20 + 7), Folder(tmp_path)
    with folder.scratch() as scratch:
        scratch.write(content)
        scratch.flush()
        assert not list(tmp_path.iterdir())
        folder.put("key", scratch)
    with closing(folder.open("key")) as stored:
        assert stored.read(2**21) == content
