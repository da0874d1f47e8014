"""Pools, rules, positions and results: values and their validation, without I/O."""
