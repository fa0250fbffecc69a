"""The model against the packet engine and ns-3."""
