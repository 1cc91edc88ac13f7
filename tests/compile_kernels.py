"""Fills numba's cache, so that each of pytest's processes need not compile the tree engine."""

from leanon.engines.tree import binning, compiled_losses
from leanon.engines.tree.kernels import rises, shuffles, sorting, steps, sweep

if __name__ == "__main__":
    for module in (binning, compiled_losses, rises, shuffles, sorting, steps, sweep):
        for loop in vars(module).values():
            if hasattr(loop, "prepare"):
                loop.prepare()
