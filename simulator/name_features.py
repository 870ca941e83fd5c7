"""The feature columns of the worlds that recommend given names. Some learners use only a subset."""

PREFIX_LENGTHS, LAGS = 6, 2
N_PREFIX_FEATURES = PREFIX_LENGTHS * LAGS

# The prefix indicators come first: those for the last name, then those for the next-to-last.
NAME_FEATURES = (
    *(f"prefix_{m}_lag_{lag}" for lag in (1, 2) for m in range(1, PREFIX_LENGTHS + 1)),
    "prior",
    "count",
    "count_lately",
    "count_after_last",
    "count_after_next_to_last",
    "seen",
)
PRIOR, COUNT, COUNT_LATELY, COUNT_AFTER_LAST, _, SEEN = range(N_PREFIX_FEATURES, len(NAME_FEATURES))
