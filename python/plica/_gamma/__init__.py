"""The gamma family: special functions, and the distributions built on them."""
