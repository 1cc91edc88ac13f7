import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

# eli5 0.16 imports two models that scikit-learn 1.10 removed. Its importances use neither.
with pytest.MonkeyPatch.context() as patch:
    for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
        if not hasattr(linear_model, name):
            patch.setattr(linear_model, name, type(name, (), {}), raising=False)
    import eli5  # noqa: F401


@pytest.fixture
def data():
    """X, a number and a label, under an index that is not the rows' positions."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 4)), rng.permutation(150), list("abcd"))
    number = 2 * X["a"] + X["b"] * (1 + X["c"]) + rng.normal(0, 0.5, 150)
    return X, number, (number > 0).astype(int)
