"""The `tune` command: picks parameters on some data, and reports the best on other data."""
