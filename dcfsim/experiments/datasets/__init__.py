"""Many networks, one row each."""
