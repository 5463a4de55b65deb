"""Derivatives, batching rules and symbolic shapes, for any framework that has `ArrayOps`."""
