"""The [sweep] table."""
