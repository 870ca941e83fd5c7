"""Finding, loading and fingerprinting code that is not part of regretlab."""
