"""Read the files that users have. docs/files.md gives the rules.

There is one module for each kind of file: `queries` (ranking data), `logs`, `impressions`, `names`
and `item_tables`. All but the first go the same way. `tables` opens the file, `roles` says which
column is which, and the cells arrive as `rows.Rows`, from which `times`, `numbers`, `cells` and
`lists` make values. `inspection` decides which kind a file is.
"""
