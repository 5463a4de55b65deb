"""Sliding windows over one, two or three axes."""
