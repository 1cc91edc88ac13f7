"""The neutral form of a tree model."""
