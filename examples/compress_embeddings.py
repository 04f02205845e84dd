"""Compress float32 embeddings inside a scikit-learn pipeline, and see what it costs."""

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from eigenlens import PCA

# Made-up embeddings of 20 topics.
rng = np.random.default_rng(0)
topics = rng.integers(0, 20, 4000)
vectors = (rng.normal(size=(20, 384))[topics] + 2 * rng.normal(size=(4000, 384))).astype(np.float32)
train, test, train_topics, test_topics = train_test_split(vectors, topics, random_state=0)

pipeline = make_pipeline(PCA(24), KNeighborsClassifier()).fit(train, train_topics)
compressed = pipeline[0].transform(test)
print(f"{test.nbytes // compressed.nbytes} times smaller, still {compressed.dtype}")
print(f"Accuracy: {pipeline.score(test, test_topics):.2f}")
