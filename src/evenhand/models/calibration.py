"""Maps from a score to a probability, as functions of arrays."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

from evenhand.stats.predictions import Floats, Ints

CALIBRATIONS = ("isotonic", "sigmoid")


def fit_sigmoid(score: Floats, y: Ints, weight: Floats | None) -> Floats:
    """Platt's (1999) slope and offset: the probability is ``expit(slope * score + offset)``.

    The slope is not negative, so that a map fitted on few rows never reverses the model.
    """
    weight = np.ones(len(y)) if weight is None else weight
    positives, negatives = weight @ y, weight @ (1 - y)
    # Platt's softened labels keep the slope finite when the scores separate the outcomes.
    target = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    center, spread = score.mean(), score.std() or 1.0
    standard, share = (score - center) / spread, weight / weight.sum()

    def loss(line: Floats) -> tuple[float, Floats]:
        z = line[0] * standard + line[1]
        error = share * (expit(z) - target)
        return share @ (np.logaddexp(0, z) - target * z), np.array([error @ standard, error.sum()])

    slope, offset = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0, None), (None, None)]).x
    return np.array([slope / spread, offset - slope * center / spread])


def fit_calibration(method: str, probability: Floats, y: Ints, weight: Floats | None) -> Floats:
    """The numbers that ``calibrated`` needs, from out-of-fold probabilities."""
    if method == "sigmoid":
        return fit_sigmoid(_log_odds(probability), y, weight)
    curve = IsotonicRegression().fit(probability, y, sample_weight=weight)
    return np.array([curve.X_thresholds_, curve.y_thresholds_])


def calibrated(method: str, fitted: Floats, probability: Floats) -> Floats:
    if method == "sigmoid":
        return expit(fitted[0] * _log_odds(probability) + fitted[1])
    return np.interp(probability, fitted[0], fitted[1])


def _log_odds(probability: Floats) -> Floats:
    # Trees give exactly 0 and 1, whose infinite log-odds would decide the whole fit.
    return logit(0.0005 + 0.999 * probability)
