"""The command line.

A file becomes a `Sheet` of cells (`reading`), the cells become typed columns (`cells`), and those
go to a model that we fit (`fitting`) or to a saved one (`saved`). `commands` joins the steps.
"""

from leanon.cli.commands import main

__all__ = ["main"]
