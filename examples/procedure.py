"""How good is each learning procedure on average, over training sets like this one?"""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import foldwise

X, y = load_diabetes(return_X_y=True)
models = {"ridge": Ridge(0.1), "1 neighbour": KNeighborsRegressor(1), "20 neighbours": KNeighborsRegressor(20)}

perturbed = foldwise.sklearn.perturbed_risks(models, X, y, n_refits=20)
result = foldwise.compare(**perturbed)
print(result.summary)
for model in result.models:
    print(f"{model.name}: expected squared error {model.lower:.0f} to {model.upper:.0f}")
