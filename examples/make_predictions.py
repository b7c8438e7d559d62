"""Write predictions.csv: out-of-fold predictions of six models on scikit-learn's diabetes data.

The data are from Efron, Hastie, Johnstone and Tibshirani (2004), "Least Angle Regression".
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

X, y = load_diabetes(return_X_y=True)
models = {
    "ridge": Ridge(alpha=0.1),
    "lasso": Lasso(alpha=0.1),
    "forest": RandomForestRegressor(min_samples_leaf=5, random_state=0),
    "boosting": GradientBoostingRegressor(random_state=0),
    "knn": KNeighborsRegressor(5),
    "tree": DecisionTreeRegressor(max_depth=3, random_state=0),
}

folds = np.empty(len(y), int)
for fold, (_, test) in enumerate(KFold(5, shuffle=True, random_state=0).split(X), 1):
    folds[test] = fold
predictions = {name: cross_val_predict(model, X, y, cv=PredefinedSplit(folds)) for name, model in models.items()}

table = pl.DataFrame({"fold": folds, "y_true": y, **predictions})
table.write_csv(Path(__file__).with_name("predictions.csv"), float_precision=3)
