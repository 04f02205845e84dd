import json

import numpy as np
import pandas as pd
import pytest

from eigenlens.engine import Block, Settings, StreamSource, as_source, decompose


@pytest.fixture(scope="session")
def reference(shared):
    """Load a data set's table, its measurements and R's answers."""

    def load(name):
        answers = json.loads((shared / "reference" / f"{name}.json").read_text())
        table = pd.read_csv(shared / "reference" / f"{name}.csv")
        return table, table[answers["variables"]].to_numpy(float), answers

    return load


@pytest.fixture(scope="session")
def fit():
    def fit(X, keep=None, weights=None, **options):
        return decompose(as_source(X, weights), Settings(keep, **options))

    return fit


@pytest.fixture(scope="session")
def factor_data():
    """Draw rows with `rank` factors and noise. One seed gives one population, at any `n`."""

    def draw(n, p, rank=3, noise=0.5, seed=0):
        random = np.random.default_rng(seed)
        axes = random.standard_normal((rank, p)) * np.linspace(1, 0.5, rank)[:, None]
        signal = random.standard_normal((n, rank)) @ axes
        return signal + noise * random.standard_normal((n, p)) + 3

    return draw


@pytest.fixture
def stream():
    """Make a source that reads like a file, and counts the blocks that were read."""

    def make(X, height=37, weights=None):
        def read():
            for block in Block(X, weights).split(height):
                source.rows_read += len(block.values)
                yield block

        source = StreamSource(read, X.shape[1])
        source.rows_read = 0
        return source

    return make
