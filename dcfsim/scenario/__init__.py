"""The validated, frozen description of a run, and what an engine takes and returns."""
