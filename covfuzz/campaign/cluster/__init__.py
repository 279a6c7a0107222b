"""A campaign whose workers run on a Dask cluster, in slices of a few seconds."""
