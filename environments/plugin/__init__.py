"""Support for plug-in worlds, which users of regretlab write as plain Python classes."""
