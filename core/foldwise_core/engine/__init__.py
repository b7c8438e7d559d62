"""From evidence to a result. `compare.py` is the outline, `method/` the statistics and `numerics/` the machinery."""

from foldwise_core.engine.compare import compare
from foldwise_core.engine.method.checks import check
from foldwise_core.engine.method.estimates import Widening
from foldwise_core.engine.numerics.compiling import warm_up
from foldwise_core.engine.numerics.parallel import threads

__all__ = ["Widening", "check", "compare", "threads", "warm_up"]
