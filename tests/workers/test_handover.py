import json
from dataclasses import asdict

import numpy as np
import pytest

from foldwise_app.examples import EXAMPLES
from foldwise_core import tasks
from foldwise_core.uploads import Upload
from foldwise_workers import handover
from tests.jobs import losses, npy

ROWS = np.arange(60)
BODIES = [(kind, body) for kind in EXAMPLES for body in EXAMPLES[kind].values()] + [
    ("comparison", {"losses": losses().tolist(), "groups": (ROWS % 12).tolist(), "weights": (ROWS + 1).tolist()}),
    ("comparison", {"losses": losses().tolist(), "times": ROWS.tolist(), "params": [{"c": [1, None]}, {}, {"c": 0.5}]}),
    ("comparison", {"y_true": (ROWS % 2).tolist(), "predictions": losses().tolist(), "loss": "auc"}),
]
INPUTS = [(kind, json.dumps(body).encode()) for kind, body in BODIES]
INPUTS += [("comparison", npy(array)) for array in (losses(), np.asfortranarray(losses()), losses().astype("f4"))]


def packed(kind, content):
    task = tasks.prepare(kind, [Upload("", content)], {"seed": "3"})
    return task, memoryview(b"".join(handover.pack(task, content)))


@pytest.mark.parametrize(("kind", "content"), INPUTS, ids=range(len(INPUTS)))
def test_a_task_arrives_unchanged(kind, content):
    task, sent = packed(kind, content)
    arrived = handover.unpack(sent, lambda: memoryview(content))
    np.testing.assert_equal(asdict(arrived), asdict(task))
    assert tasks.run(arrived) == tasks.run(task)


def test_a_npy_upload_is_not_written_twice():
    content = npy(losses(10_000))
    assert len(packed("comparison", content)[1]) < len(content) / 100


def test_another_versions_task_is_not_used(monkeypatch):
    _, sent = packed(*INPUTS[0])
    monkeypatch.setattr(handover, "__version__", "99")
    assert handover.unpack(sent, lambda: None) is None
