"""Saved models, in the formats that run no code."""
