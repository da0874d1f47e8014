"""Reads cases, writes results and draws plots.

A batch file goes through `text` (lines), `rows`, `read` or `statement` (named cells)
and `cells` (values) into a `batch`. Results are written by `writers`, read back by `results`, and
drawn by `plot`. `arguments` validates what a program passes to `solve_many`, and `requests` reads
what it sends to `query`.
"""
