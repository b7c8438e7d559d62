"""Do these models depend so much on their training rows that the usual intervals are too narrow?"""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Lasso
from sklearn.tree import DecisionTreeRegressor

import foldwise

X, y = load_diabetes(return_X_y=True)
models = {"lasso": Lasso(0.1), "tree": DecisionTreeRegressor()}

refitted = foldwise.sklearn.stability_refits(models, X, y)
result = foldwise.check_stability(**refitted)
print(result.summary)
for model in result.models:
    print(f"{model.name}: instability {model.instability:.2f}")
