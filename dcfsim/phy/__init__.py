"""Timing, airtime and path loss: the one source for both engines."""
