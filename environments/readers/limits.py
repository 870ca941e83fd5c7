"""Sizes past which a file is refused, each well above the largest public data sets."""

MAX_LINE_LENGTH = 1_000_000  # characters
MAX_FEATURE_INDEX = 10_000
MAX_FEATURE_VALUES = 2_500_000_000  # documents × features, held at 8 bytes each
MAX_VALUE = 1e100  # of a feature, so that sums of squares stay finite
MAX_LABEL = 1_000_000
MAX_ROWS = 200_000_000  # of a log, a name list or a table of titles
MAX_COLUMNS = 1_000
MAX_FILES = 10_000  # that make one log
MAX_CONDITIONS, MAX_CONDITION_LENGTH = 100, 100_000  # of --where, and of --steps-where
MAX_NAMED_COLUMNS = 10  # of --features, and of --segment
MAX_SEGMENTS = 1_000  # different values in a column of --segment
MAX_ATTRIBUTES = 30  # columns of --items
MAX_DESCRIBED_ITEMS = 5_000_000
MAX_COUNT = 1e15  # of a name in a name list
