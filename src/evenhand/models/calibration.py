"""Maps from a score to a probability, as functions of arrays."""

import numpy as np
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression

from evenhand.stats.platt import fit_sigmoid, log_odds
from evenhand.stats.predictions import Floats, Ints

CALIBRATIONS = ("isotonic", "sigmoid")


def fit_calibration(method: str, probability: Floats, y: Ints, weight: Floats | None) -> Floats:
    """The numbers that ``calibrated`` needs, from out-of-fold probabilities."""
    if method == "sigmoid":
        return fit_sigmoid(log_odds(probability), y, weight)
    curve = IsotonicRegression().fit(probability, y, sample_weight=weight)
    return np.array([curve.X_thresholds_, curve.y_thresholds_])


def calibrated(method: str, fitted: Floats, probability: Floats) -> Floats:
    if method == "sigmoid":
        return expit(fitted[0] * log_odds(probability) + fitted[1])
    return np.interp(probability, fitted[0], fitted[1])
