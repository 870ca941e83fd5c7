"""Writes and reads the result folder: a manifest, and a Parquet file of steps for each run."""
