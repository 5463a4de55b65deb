"""Runs an operator on any kind of array. It knows NumPy; the frameworks register with it."""
