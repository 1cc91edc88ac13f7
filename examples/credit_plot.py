"""Draws docs/credit.png from the model of credit.py."""

from pathlib import Path

from credit import X_test, X_train, model, y_test, y_train

import leanon

ax = leanon.explain(model, X_test, y_test, train=(X_train, y_train), effects=True).plot()
ax.figure.savefig(Path(__file__).parents[1] / "docs" / "credit.png", dpi=110)
