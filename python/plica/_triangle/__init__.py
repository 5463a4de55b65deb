"""Triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it."""
