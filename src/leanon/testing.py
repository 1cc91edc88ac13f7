"""Conformance checks for plugin authors. Each runs in one line of any test runner."""

from leanon.conformance.adapters import check_adapter
from leanon.conformance.methods import check_method

__all__ = ["check_adapter", "check_method"]
