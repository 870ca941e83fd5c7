"""Read ranking data, logs and name lists as people have them. docs/files.md gives the rules."""
