"""Loads, hashes and isolates plug-ins: learners, users, worlds and measures from outside."""
