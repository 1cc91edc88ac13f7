"""Importance by fitting the model again."""
