"""`--compile`: compiles a plain Python object's methods, so that they compute what Python would.

The object's attributes are copied into a struct (`records`), whose field types are widened until
every assignment fits (`settling`). `resolving` has each operation done by a replacement of ours
(`numbers`, `arrays`, `features`, `language`), by numba where that is known to agree with Python
(`native`), or else by Python itself (`python_calls`).

Wherever Python's result could differ, compiling fails or the compiled code raises. Either way the
caller falls back to Python, so an exception here need not be the one that Python would raise.
"""
