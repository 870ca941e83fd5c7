"""Forwards to regretlab.experiments, unless you have a module of this name yourself."""

from regretlab.old_names import forward

forward(__name__)
