"""Agents against each other and the oracle."""
