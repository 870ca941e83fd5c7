"""Compiles the methods of a plain Python object as they are written.

Its attributes are lent to compiled code in a record (`records`), whose types are widened until all
that the methods store fits (`settling`). An operation is done by a loop of ours (`arrays`), by
numba, or else by a call to Python (`python_calls`); `resolving` decides which.
"""
