"""The files that a trace is taken from: tables, and capture files."""
