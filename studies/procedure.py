"""Coverage of a procedure's expected risk, with and without `estimand=procedure`.

Run `python -m studies.procedure`.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import foldwise
from benchmarks.timing import print_table

FOLDS, REFITS = 5, 40
FORMS = ("deleted", "replaced", "paired")
NONE = -1


class Learners:
    def __init__(self, rows):
        self.rows, self.folds = rows, np.arange(rows) % FOLDS

    def slots(self, changes):
        """For each change (row out, row in), the row of the data that stands in each place."""
        return np.where(np.arange(self.rows) == changes[:, :1], changes[:, 1:], np.arange(self.rows))


class Regressions(Learners):
    """Least squares on each of ten disjoint blocks of features. All ten have the same expected risk."""

    def __init__(self, rows, width):
        super().__init__(rows)
        self.width = width
        self.beta = np.full((10, width), (10 * width) ** -0.5)

    def data(self, rng, n):
        x = rng.normal(size=(10, n, self.width))
        return x, np.einsum("pnd,pd->n", x, self.beta) + rng.normal(size=n)

    def expected_risks(self, rng):
        trained = self.rows - self.rows // FOLDS
        return np.full(10, 1.9 * (1 + self.width / (trained - self.width - 1)))

    def losses(self, x, y, changes):
        """Changes x rows x models. Each change is a rank-two update of the fold's fit (Woodbury)."""
        losses = np.empty((len(changes), self.rows, 10))
        slots = self.slots(changes)
        for fold in range(FOLDS):
            train, test = np.flatnonzero(fold != self.folds), np.flatnonzero(fold == self.folds)
            hat = x @ np.linalg.inv(x[:, train].mT @ x[:, train]) @ x.mT
            errors = y - hat[:, :, train] @ y[train]
            signs = np.array([-1, 1]) * (changes != NONE) * (self.folds[changes[:, :1]] != fold)
            inner = np.eye(2) + signs[..., None] * hat[:, changes[:, :, None], changes[:, None, :]]
            step = np.linalg.solve(inner, (signs * errors[:, changes])[..., None])
            moved = hat[:, slots[:, test, None], changes[:, None, :]] @ step
            losses[:, test] = np.moveaxis((errors[:, slots[:, test]] - moved[..., 0]) ** 2, 0, -1)
        return np.where(slots[..., None] == NONE, np.nan, losses)


class Neighbours(Learners):
    """Nearest-neighbour regression in two dimensions."""

    COUNTS = np.array([1, 2, 3, 5, 8, 12, 20])

    def data(self, rng, n):
        x = rng.random((n, 2))
        return x, np.sin(2 * np.pi * x[:, 0]) + x[:, 1] + rng.normal(size=n)

    def expected_risks(self, rng, samples=5000):
        """The cross-validated risk is unbiased for it, so this is its mean over many further samples."""
        unchanged = np.array([[NONE, NONE]])
        return np.mean([self.losses(*self.data(rng, self.rows), unchanged)[0].mean(0) for _ in range(samples)], 0)

    def losses(self, x, y, changes):
        """Changes x rows x models. Only the rows that a change comes near are predicted again."""
        distances = cdist(x, x)
        base, reach = self._scored(distances, y, np.arange(self.rows), np.arange(self.rows))
        losses = np.repeat(base[None], len(changes), axis=0)
        for each, change, slots in zip(losses, changes, self.slots(changes), strict=True):
            near = np.flatnonzero((distances[change[change != NONE], : self.rows] <= reach).any(axis=0))
            each[near] = self._scored(distances, y, slots, near)[0]
            each[slots == NONE] = np.nan
        return losses

    def _scored(self, distances, y, slots, asked):
        barred = (self.folds[asked, None] == self.folds) | (slots == NONE)
        apart = np.where(barred, np.inf, distances[slots[asked]][:, slots])
        nearest = np.argsort(apart, axis=1)[:, : self.COUNTS[-1]]
        means = np.cumsum(y[slots[nearest]], axis=1)[:, self.COUNTS - 1] / self.COUNTS
        return (y[slots[asked], None] - means) ** 2, apart[np.arange(len(asked)), nearest[:, -1]]


def results(learner, rng):
    """The default comparison of one sample, then one for each form of perturbation."""
    rows, spare = rng.choice(learner.rows, REFITS, replace=False), learner.rows + np.arange(REFITS)
    forms = [(rows, np.full(REFITS, NONE)), (rows, spare), (np.full(REFITS, rows[0]), spare)]
    changes = np.vstack([[NONE, NONE], *map(np.column_stack, forms)])
    losses = learner.losses(*learner.data(rng, learner.rows + REFITS), changes)
    common = {"folds": learner.folds, "draws": 2000, "seed": int(rng.integers(2**31))}
    yield foldwise.compare(losses[0], **common)
    for form, risks in zip(FORMS, np.split(np.nanmean(losses[1:], axis=1), 3), strict=True):
        yield foldwise.compare(losses[0], estimand="procedure", perturbation=form, perturbed_risks=risks, **common)


def coverage(learner, repetitions, rng):
    """For each of `results`: how often the band and the set cover, the band's mean width and the set's size."""
    truth = learner.expected_risks(rng)

    def scores(result):
        lower, upper = np.transpose([(model.lower, model.upper) for model in result.models])
        covered = ((lower <= truth) & (truth <= upper)).all()
        return covered, result.models[truth.argmin()].in_set, np.mean(upper - lower), len(result.confidence_set)

    return np.mean([[scores(each) for each in results(learner, rng)] for _ in range(repetitions)], axis=0)


def main(repetitions=1000):
    learners = {
        "2-feature regressions, n = 200": Regressions(200, 2),
        "50-feature regressions, n = 200": Regressions(200, 50),
        "nearest neighbours, n = 200": Neighbours(200),
        "nearest neighbours, n = 1,000": Neighbours(1000),
    }
    found = {name: coverage(each, repetitions, np.random.default_rng(0)) for name, each in learners.items()}
    names = ["fitted (default)", *(f"procedure, {form}" for form in FORMS)]
    print_table(
        ["Learners", "Estimand", "Band covers", "Set covers", "Band's width", "Set's size"],
        (
            [learner, name, f"{band:.3f}", f"{kept:.3f}", f"{width:.2f}", f"{size:.1f}"]
            for learner, rows in found.items()
            for name, (band, kept, width, size) in zip(names, rows, strict=True)
        ),
    )
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for index, name in enumerate(names):
            covered = [rows[index, column] for rows in found.values()]
            axes.plot(np.arange(len(found)) + (index - 1.5) / 8, covered, "o", label=name)
        axes.axhline(0.95, color="grey", linestyle="--")
        axes.set_xticks(range(len(found)), [name.replace(" ", "\n", 2) for name in found])
        axes.set_title(["The band holds every expected risk", "The set holds the best procedure"][column])
    axes.legend(loc="lower right")
    figure.savefig("docs/images/procedure.png", dpi=110)


if __name__ == "__main__":
    main()
