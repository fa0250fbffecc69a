"""The coordinator's belief: for each network, a Gaussian process from a plan to that network's utility.

A plan is an action for each network. A network's utility depends on which others share its band, and on
their settings and its own; so what one plan shows of two neighbours holds for every plan that pairs them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# The prior, in log reward.
SHARING_COST = 0.3  # the mean, for each network that covers its whole band
WIDTH_GAIN = 0.5  # the mean, for each doubling of its band
CHANGE_COST = 0.025  # the mean, for each step of a setting along its list
LEVEL = 2.0  # the rest are standard deviations: of a network's own level,
CROWDING = 0.15  # of the cost of sharing, as far as it is the same with all others,
PAIR = 0.25  # of the cost of sharing with one of them,
REST = 0.2  # and of what no sum over pairs explains
REST_LENGTH = 1.0  # in neighbours that differ
OWN_SETTING = 1.5  # the weight of a network's own step, against a neighbour's presence
THEIR_SETTING = 0.7
OWN_CHANNEL = 2.0
PROOF = 6.0  # twice the logarithm of a Bayes factor of 20


class _Fit(NamedTuple):
    evidence: float
    channel_weight: float
    features: Floats  # by network, plan and feature
    inverse: Floats
    weights: Floats


class PlanModel:
    """Plans are rows of indices into the actions.

    Args:
        channels: Each action's channel, numbered from 0.
        bands: By network, action and 20 MHz channel, 1 if it is bonded and else 0.
        settings: By network and action, the steps by which its other settings differ from the scenario's.
    """

    def __init__(self, channels: Ints, bands: Floats, settings: Floats) -> None:
        self._channels, self._bands, self._settings = channels, bands, settings
        self._doublings = np.log2(bands.sum(-1))
        count = len(settings)
        self._networks = np.arange(count)
        self._setting_weights = np.where(np.eye(count), OWN_SETTING, THEIR_SETTING)[:, None, :, None]
        self._one_hot = np.eye(channels.max() + 1)

    def fit(self, plans: Ints, utilities: Floats, variances: Floats) -> None:
        """`utilities` and their `variances` are by plan and network."""
        residuals = utilities.T - self._prior_mean(plans)
        # Channels are alike unless networks that nobody here steers use them. Until the evidence says that
        # they are, each is worth a try.
        alike, unlike = (self._fitted(plans, residuals, variances.T, weight) for weight in (0, OWN_CHANNEL))
        self._fit = alike if alike.evidence > unlike.evidence + PROOF else unlike

    def predict(self, plans: Ints) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each plan's summed utility."""
        fit = self._fit
        features = self._features(plans, fit.channel_weight)
        between = self._covariance(features, fit.features)
        mean = self._prior_mean(plans) + (between @ fit.weights)[..., 0]
        prior = LEVEL**2 + PAIR**2 * (features**2).sum(-1) + self._crowding(features) ** 2 + REST**2
        variance = prior - np.einsum("npt,npt->np", between @ fit.inverse, between)
        return mean.sum(0), np.sqrt(variance.sum(0).clip(0))

    def _fitted(self, plans: Ints, residuals: Floats, variances: Floats, channel_weight: float) -> _Fit:
        features = self._features(plans, channel_weight)
        covariance = self._covariance(features, features) + variances[..., None] * np.eye(len(plans))
        inverse: Floats = np.asarray(np.linalg.inv(covariance))
        weights = inverse @ residuals[..., None]
        evidence = -float((residuals * weights[..., 0]).sum() + np.linalg.slogdet(covariance)[1].sum())
        return _Fit(evidence, channel_weight, features, inverse, weights)

    def _sharing(self, plans: Ints) -> Floats:
        """By network, plan and other network, the share of the former's band that the latter covers."""
        bands = self._bands[self._networks, plans]
        shares = bands @ bands.transpose(0, 2, 1) / bands.sum(-1, keepdims=True)
        return np.asarray(shares.transpose(1, 0, 2))

    def _prior_mean(self, plans: Ints) -> Floats:
        moved = np.abs(self._settings[self._networks, plans]).sum(-1).T
        gain = WIDTH_GAIN * self._doublings[self._networks, plans].T
        return np.asarray(gain - SHARING_COST * (self._sharing(plans).sum(-1) - 1) - CHANGE_COST * moved)

    def _features(self, plans: Ints, channel_weight: float) -> Floats:
        sharing = self._sharing(plans)
        settings = sharing[..., None] * self._settings[self._networks, plans] * self._setting_weights
        own_channel = channel_weight * self._one_hot[self._channels[plans].T]
        return np.concatenate([sharing, settings.reshape(*sharing.shape[:2], -1), own_channel], -1)

    def _crowding(self, features: Floats) -> Floats:
        return np.asarray(CROWDING * features[..., : len(self._networks)].sum(-1))

    def _covariance(self, these: Floats, those: Floats) -> Floats:
        products = these @ those.transpose(0, 2, 1)
        distances = (these**2).sum(-1)[..., None] + (those**2).sum(-1)[:, None] - 2 * products
        crowding = self._crowding(these)[..., None] * self._crowding(those)[:, None]
        rest = REST**2 * np.exp(distances / (-2 * REST_LENGTH**2))
        return np.asarray(LEVEL**2 + crowding + PAIR**2 * products + rest)
