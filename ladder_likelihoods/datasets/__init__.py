"""The data that likelihoods and training read: one module for each kind, on the `Dataset` base.

`dataset` holds the base, `rows` the cuts and `outliers` the screening. `lookup` lists the kinds. `io/` splits files
into cells, `columns` says what the cells mean, and `tables/` holds the short published tables.
"""
