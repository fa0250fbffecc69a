"""The error that users of this package are meant to see."""


class TreeError(ValueError):
    """The table, the settings or a saved tree cannot be used as given."""
