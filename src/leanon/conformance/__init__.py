"""The checks behind `leanon.testing`."""
