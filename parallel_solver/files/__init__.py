"""Reads cases, checks what files claim, writes results and draws plots.

A batch file goes through `text` (lines), and `rows`, `read` or `statement` (named cells), into a
`batch`. Whatever the source, `fields` says what a name means and `cells` reads a value. `checks`
compares a file's claims with the results. Results are written by `writers`, read back by `results`,
and drawn by `plot`. `arguments` validates what a program passes to `solve_many`, and `requests`
reads what it sends to `query`.
"""
