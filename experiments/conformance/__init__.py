"""Conformance checks for learners, users and worlds."""
