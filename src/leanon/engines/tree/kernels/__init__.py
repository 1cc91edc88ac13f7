"""The compiled loops of the tree engine. Importing any of them imports numba.

The aim is each row's sum of leaves when one feature takes other values.

1. `sorting` sends a chunk of rows down every tree once, and records which rows reach each node.
   The leaf that a row reaches with its own values is its *original leaf*. With other values the row
   may be *rerouted*: at a split on the feature it goes the other way, and so reaches another leaf.
2. For a few shuffles, `shuffles` traverses again the subtrees under the feature's *topmost
   splits*, those with no other split on the feature above them. No others can change.
3. For all values at once, the feature's values are numbered by *codes*, which are equal where no
   split tells the values apart. A row's sum is a step function of the code: its individual
   conditional expectation (ICE) curve. `steps` lists the steps of all rows' curves. A `sweep` over
   the codes then applies them, and either
   - emits each sum that changed, whose losses `rises` turns into the exact mean over all pairs of a
     receiver and a donor, or
   - reads each curve at the codes of that row's donors.
   Where the whole curves fit in a small table, `sweep.tabulate` fills it from the unsorted steps.

No loop over rows branches on a numeric split's outcome, so there is little to mispredict. Sums are
integers, so they do not depend on their order.

An *item* is a row of a chunk in the low 16 bits of an integer, with a *tag* in the next 16: the
number of its original leaf or of its shuffle. `a` and `b` always bound a half-open range of items.
"""
