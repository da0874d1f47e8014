"""Pickles made by releases 1.1 and 1.2 look for Cache here. Its code is in ../admin.py."""

from importlib import import_module


def __getattr__(name: str) -> object:
    return getattr(import_module("parallel_solver.admin"), name)
