"""Fills numba's cache, so that each of pytest's processes need not compile the tree engine."""

from leanon.engines.tree import binning, compiled_losses, kernels

if __name__ == "__main__":
    for module in (binning, compiled_losses, kernels):
        for loop in vars(module).values():
            if hasattr(loop, "prepare"):
                loop.prepare()
