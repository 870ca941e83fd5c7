"""Learning from a whole log at once: the 2013 challenge, and training a model as it does."""

from regretlab.experiments.config.settings import LOG_FORMAT, LOG_RULES

# The settings that say how a log is read.
LOG_SETTINGS = ("names", "names_encoding", *LOG_FORMAT, "encoding")
TRAIN_SETTINGS = (*LOG_SETTINGS, "items", *LOG_RULES)
RUN_OPTIONS = ("out", "jobs", "scheduler", "report")
