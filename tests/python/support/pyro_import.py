"""Pyro 1.9 asks for torch.jit.script as it is imported, which newer PyTorch no longer has."""

import importlib
from unittest import mock

import torch

with mock.patch.object(torch.jit, "script", lambda function: function, create=True):
    distributions = importlib.import_module("pyro.distributions")
