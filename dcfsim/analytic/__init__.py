"""The analytical model, and the engine built on it."""
