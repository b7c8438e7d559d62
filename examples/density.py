"""The density of a sample, and how many cosine terms it needs."""

from sklearn.datasets import load_breast_cancer

import foldwise

radii = load_breast_cancer().data[:, 0]  # the mean radius of each sample's cell nuclei

result = foldwise.density(radii, support=(5, 30), max_terms=30)
print(result.summary)
height, at = max(zip(result.density.y, result.density.x, strict=True))
print(f"The density peaks at a radius of {at:.1f}, at {height:.3f}.")
