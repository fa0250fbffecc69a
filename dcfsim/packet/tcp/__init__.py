"""Bulk TCP between each station and a server behind its access point. docs/tcp.md has the rules."""
