"""Agents as users name them, the oracle, and the classroom exercise."""
