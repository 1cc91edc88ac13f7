"""LightGBM's scikit-learn wrappers and its raw `Booster`."""
