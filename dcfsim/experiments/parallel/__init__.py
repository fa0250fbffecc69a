"""Spreading independent tasks over cores or a cluster."""
