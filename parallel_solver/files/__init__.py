"""Reads cases, checks what files claim, writes results and draws plots.

Cases are read in three steps, which `read` takes in turn. docs/batch.md has the grammar.

    1. shape       text becomes rows of named cells      table, records, pairs, statement
    2. roles       what each column is for               roles
    3. leftovers   whether the rest may be passed over   leftovers

All three use one vocabulary: `names` for a name, `cells` for a value, `phrases` for a line of text.

`batch` holds the rows, and `checks` compares their claims with the results. `results` reads rows
for `plot`, `arguments` those that a program gives to `solve_many`, and `requests` those of `query`.
`writers` writes results to the files that `output` opens.
"""
