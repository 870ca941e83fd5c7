"""Learning from a whole log at once: the 2013 challenge, and saved models."""

# The settings that say how a log is read.
LOG_SETTINGS = ("names", "names_encoding", "titles", "columns", "dates", "encoding", "ties")
