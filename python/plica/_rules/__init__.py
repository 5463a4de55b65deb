"""The derivatives and batching rules of every operator, for any framework that has a `Kit`."""

from plica._rules import triangles, windows

LINEAR = triangles.RULES | windows.RULES
