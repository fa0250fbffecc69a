"""Advancing one network a step at a time, and reading its measurements."""
