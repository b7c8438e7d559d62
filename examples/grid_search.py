"""Which settings of a grid search could really be the best? The search's own fits give the answer."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise

X, y = load_breast_cancer(return_X_y=True)
model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
search = GridSearchCV(model, {"logisticregression__C": [0.001, 0.01, 0.1, 1, 10]}, scoring="neg_log_loss")

recorded = foldwise.sklearn.record(search, X, y)  # in place of search.fit(X, y)
result = foldwise.compare(**recorded)
print(result.summary)
print("The search chose", search.best_params_)
