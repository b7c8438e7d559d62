"""How much one row, and two, move a fit as n grows, beside the rates of Kissel and Lei's section 5.

Run `python -m studies.differences`.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from benchmarks.timing import print_table

SIZES = np.array([250, 500, 1000, 2000, 4000, 8000, 16000])
FEATURES = 5
PENALTY = 0.25
SMOOTHNESS = 1 / 4 + 2 * PENALTY  # of the logistic ridge objective, for features of length 1
LIPSCHITZ = 2.0  # the data's gradient is below 1, so the penalty's stays below 1 too
DECAY = 3.0  # the series' coefficients are j^(-(1 + DECAY) / 2)


def logistic_rows(rng, shape):
    z = rng.normal(size=(*shape, FEATURES))
    z /= np.linalg.norm(z, axis=-1, keepdims=True)
    return z, rng.random(shape) < expit(z.sum(axis=-1))


def sgd_differences(rng, n, a, runs=200):
    """The largest first- and second-order differences of one pass of SGD on logistic ridge (Example 4).

    Four copies of each run share their rows, but for row i, row j or both. The two lie among the last
    `n^a`, which the pass has not had time to forget, so these are the worst cases that the bounds speak of.
    """
    i, j = n - 1 - rng.integers(int(n**a) // 2, size=runs) * 2, n - rng.integers(10, size=runs) * 2
    theta = np.zeros((2, 2, runs, FEATURES))
    for t in range(1, n + 1):
        z, y = logistic_rows(rng, (runs,))
        if t >= i.min():
            replaced = (np.array([0, 1])[:, None, None] * (i == t) + np.array([[0], [1]]) * (j == t)) > 0
            other_z, other_y = logistic_rows(rng, (runs,))
            z, y = np.where(replaced[..., None], other_z, z), np.where(replaced, other_y, y)
        gradient = (expit((z * theta).sum(axis=-1)) - y)[..., None] * z + 2 * PENALTY * theta
        theta -= t**-a / SMOOTHNESS * gradient
    return [np.linalg.norm(each, axis=-1).max() for each in _differences(theta)]


def series_terms(n):
    """J_r and J_s, growing slowly enough for both parts of Proposition 5.3."""
    return round(n**0.125), round(3 * n**0.125)


def series_differences(rng, n, runs=20_000):
    """The root mean square differences of two series estimates' loss gap, over its standard deviation."""
    few, many = series_terms(n)
    beta = np.arange(1, 1001) ** (-(1 + DECAY) / 2)
    noise = np.sqrt(1 + np.sum(beta[many:] ** 2))
    beta = beta[:many]
    z = rng.normal(size=(5, runs, many))  # a test row, and two versions each of rows i and j
    y = z @ beta + noise * rng.normal(size=(5, runs))
    products = y[..., None] * z
    # Given their responses, the other rows' sum of y z is Gaussian, so it needs no n x runs draws.
    variance = noise**2 + beta @ beta
    squares = variance * rng.chisquare(n - 2, size=(runs, 1))
    spread = np.linalg.cholesky(np.eye(many) - np.outer(beta, beta) / variance)
    others = squares * beta / variance + np.sqrt(squares) * (rng.normal(size=(runs, many)) @ spread.T)
    fitted = np.cumsum((others + products[1:3, None] + products[None, 3:5]) / n * z[0], axis=-1)
    gap = (y[0] - fitted[..., few - 1]) ** 2 - (y[0] - fitted[..., many - 1]) ** 2
    return [np.sqrt(np.mean(each**2)) / gap[0, 0].std() for each in _differences(gap)]


def _differences(copies):
    """From the four copies' values: the change with row j, and how row i changes that change."""
    first = copies[:, 0] - copies[:, 1]
    return first[0], first[0] - first[1]


def cases(rng):
    """Each panel's title, and for each order the measured curve, the paper's rate and that rate's name."""
    for a in (0.6, 0.8):
        first, second = np.transpose([sgd_differences(rng, n, a) for n in SIZES])
        bound = 2 * LIPSCHITZ / SMOOTHNESS * SIZES**-a
        rate = _through(second, SIZES ** (-2 * a) * np.log(SIZES))
        yield f"SGD, steps t^-{a}", [(first, bound, "bound 2L/β n^-a"), (second, rate, "n^-2a log n")]
    first, second = np.transpose([series_differences(rng, n) for n in SIZES])
    needed = _through(first, SIZES**-0.5), _through(second, SIZES**-1.5)
    yield "Series regression", [(first, needed[0], "needed: n^-1/2"), (second, needed[1], "needed: n^-3/2")]


def _through(curve, rate):
    """A rate has no constant, so it is drawn from the curve's first point."""
    return rate * curve[0] / rate[0]


def slope(curve):
    return np.polyfit(np.log(SIZES), np.log(curve), 1)[0]


def main():
    figure, rows = Figure(figsize=(11, 3.6), layout="constrained"), []
    for axes, (title, orders) in zip(figure.subplots(1, 3), cases(np.random.default_rng(0)), strict=True):
        for order, colour, (curve, rate, name) in zip(("first", "second"), ("C0", "C1"), orders, strict=True):
            axes.loglog(SIZES, curve, "o-", color=colour, label=f"{order} order")
            axes.loglog(SIZES, rate, "--", color=colour, label=name)
            rows.append([title, order, f"{slope(curve):.2f}", name, f"{slope(rate):.2f}"])
        axes.set(title=title, xlabel="n")
        axes.legend(fontsize="small")
    figure.savefig("docs/images/differences.png", dpi=110)
    print_table(["Learner", "Order", "Measured slope", "Paper", "Its slope"], rows)


if __name__ == "__main__":
    main()
