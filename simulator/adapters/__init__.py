"""How plain and compiled plug-ins enter the step loop.

The loop is compiled and trusts what it is given, so each kind of plug-in is wrapped:

- A plain Python class is wrapped by `plain`, which hands it read-only arrays and checks what it
  returns. `called_back` lets the compiled loop call that wrapper.
- A `@compiled` class is wrapped by `guarded`, which makes the same checks in compiled code.
- With `--compile`, `compiled_objects` compiles a plain class, which is then guarded too. An
  `attempt` records which classes were compiled, so that a failed run can be repeated in Python.

`linked` then joins the wrapped plug-ins and the built-in components to the loop.
"""
