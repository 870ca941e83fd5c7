"""Compiles the methods of a plain Python object, so that they compute what Python would.

The object's attributes are lent to compiled code in a record (`records`), whose types are widened
until all that the methods store fits (`settling`). `resolving` has each operation done by a
function of ours (`numbers`, `arrays`, `features`, `language`), by numba where that is known to
agree with Python (`native`), or else by Python itself (`python_calls`).

Wherever Python's result could differ, compiling fails or the compiled code raises. Either way the
caller falls back to Python, so an exception here need not be the one that Python would raise.
"""
