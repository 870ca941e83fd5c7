"""Learning from a whole log at once: the 2013 challenge, and training a model as it does."""

# The settings that say how a log is read.
LOG_SETTINGS = ("names", "names_encoding", "titles", "columns", "dates", "encoding", "ties")
RUN_OPTIONS = ("out", "jobs", "scheduler", "report")
