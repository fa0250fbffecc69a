import pytest

from dcfsim.analytic.prediction.grid import KeyGrid


@pytest.fixture(scope="session")
def table_of():
    def make(*groups, **mac):
        """The model's input for these groups, with any keys of [mac]."""
        (block,) = KeyGrid({"stations": list(groups), "mac": mac}, {}).blocks()
        return block.bss

    return make
