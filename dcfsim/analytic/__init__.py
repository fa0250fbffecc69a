"""The analytical model: means from equations, with no simulation. docs/model.md derives it."""
