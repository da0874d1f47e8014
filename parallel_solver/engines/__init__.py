"""The ways to solve a position: proven rules, `reference`, `blocks` and `search`."""
