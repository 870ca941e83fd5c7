"""`regretlab check`: tests that a learner, user, world or measure follows its protocol."""
