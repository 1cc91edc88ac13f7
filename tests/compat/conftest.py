import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    """X, a number and a label, under an index that is not the rows' positions."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 4)), rng.permutation(150), list("abcd"))
    number = 2 * X["a"] + X["b"] * (1 + X["c"]) + rng.normal(0, 0.5, 150)
    return X, number, (number > 0).astype(int)
