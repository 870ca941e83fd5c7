"""`challenge`, the 2013 Discovery Challenge on given names, and `train`, which shares its code."""

from regretlab.experiments.config.settings import LOG_FORMAT, settings_in

# The settings that say how a log is read.
LOG_SETTINGS = (*LOG_FORMAT, *settings_in("names", "encoding"))
TRAIN_SETTINGS = (*LOG_SETTINGS, "items", *settings_in("rule"))
RUN_OPTIONS = ("out", "jobs", "scheduler", "report")
