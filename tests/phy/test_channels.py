import pytest

from dcfsim.errors import InputError
from dcfsim.phy import channels
from dcfsim.phy.channels import bonded, default_channel, primary
from dcfsim.phy.standards import STANDARDS


def check_channels(numbers, standard, width_mhz):
    channels.check_channels([(number, width_mhz) for number in numbers], standard)


@pytest.mark.parametrize(
    ("standard", "width_mhz", "apart", "overlapping"),
    [
        ("802.11b", 22, [1, 6, 11, 6], [1, 5]),
        ("802.11g", 20, [1, 5, 9, 13], [6, 9]),
        ("802.11n", 40, [1, 5, 13], [1, 6]),
    ],
)
def test_channels_are_equal_or_apart(standard, width_mhz, apart, overlapping):
    check_channels(apart, standard, width_mhz)
    with pytest.raises(InputError, match="channels {} and {} overlap".format(*overlapping)):
        check_channels(overlapping, standard, width_mhz)


@pytest.mark.parametrize(
    ("channel", "width_mhz", "first", "own"),
    [
        (44, 40, 44, 44),
        (48, 80, 36, 48),
        (42, 80, 36, 36),
        (112, 160, 100, 112),
        (161, 80, 149, 161),
        (11, 40, 7, 11),
    ],
)
def test_a_band_is_the_aligned_block_that_holds_the_primary(channel, width_mhz, first, own):
    assert bonded(channel, width_mhz) == tuple(range(first, first + width_mhz // 5, 4))
    assert primary(channel, width_mhz) == own


@pytest.mark.parametrize(
    ("standard", "width_mhz", "channel"),
    [
        ("802.11a", 20, 6),
        ("802.11a", 20, 38),
        ("802.11g", 20, 36),
        ("802.11ax", 80, 1),
        ("802.11ax", 160, 132),
    ],
)
def test_a_channel_that_does_not_exist_is_refused(standard, width_mhz, channel):
    with pytest.raises(InputError, match=f"channel {channel} is not in {standard}"):
        check_channels([channel], standard, width_mhz)


def test_a_scenario_has_one_band():
    with pytest.raises(InputError, match="one band"):
        check_channels([6, 36], "802.11ax", 20)


def test_the_default_channel_exists_at_every_width():
    for name, standard in STANDARDS.items():
        for width_mhz in standard.widths_mhz:
            check_channels([default_channel(name)], name, width_mhz)
