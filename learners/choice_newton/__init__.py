"""choice-newton: a choice model that is fitted by online Newton steps."""
