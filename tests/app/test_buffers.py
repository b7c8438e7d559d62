import numpy as np
import pytest

from foldwise_app.buffers import Buffer


@pytest.mark.parametrize("expected", [0, 100, 34_000_000, 35_000_000, 2**30])
def test_a_buffer_holds_what_was_written_whatever_was_expected(expected):
    sent, buffer = np.random.default_rng(0).bytes(35_000_000), Buffer(expected)
    for start in range(0, len(sent), 250_001):
        buffer.write(sent[start : start + 250_001])
    assert buffer.content() == sent
