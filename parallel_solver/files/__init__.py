"""Reads cases, writes results and draws plots.

A batch file goes through `text` (lines), `records` (rows), `shapes` or `statement` (named cells)
and `cells` (values) into a `batch`. Results are written by `writers`, read back by `results`, and
drawn by `plot`. `cases` validates what a program passes to `solve_many`.
"""
