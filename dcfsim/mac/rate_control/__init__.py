"""How a link picks its rate. docs/rates.md has the rules."""

from dcfsim.mac.rate_control.arf import Arf
from dcfsim.mac.rate_control.base import RateControl
from dcfsim.mac.rate_control.ideal import Ideal
from dcfsim.mac.rate_control.minstrel import Minstrel
from dcfsim.mac.rate_control.thompson import ThompsonSampling

RATE_CONTROLS: dict[str, type[RateControl]] = {
    "ideal": Ideal,
    "minstrel": Minstrel,
    "thompson": ThompsonSampling,
    "arf": Arf,
}
