"""The packet engine: 802.11 DCF on SimPy, exact to the nanosecond."""
