"""One run, its logs and its timeline."""
