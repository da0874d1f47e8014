"""The main engine."""
