"""Read users' data files into arrays. docs/files.md gives the rules.

There is one module for each kind of file: `queries` (ranking data), `logs`, `impressions`, `names`
and `item_tables`. All but `queries` read tables: `tables` opens the file, `roles` says which
column is which, and the cells arrive as `rows.Rows`, from which `times`, `numbers`, `cells` and
`lists` make values. `inspection` decides which kind a file is.
"""
