"""The jobs that users run, each written once over the Engine interface."""
