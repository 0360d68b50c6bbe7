"""Platt's (1999) sigmoid, from scores to probabilities."""

import numpy as np
from scipy.special import expit, logit

from evenhand.stats.predictions import Floats


def fit_sigmoid(score: Floats, y: np.ndarray, weight: Floats | None) -> Floats:
    """Platt's (1999) slope and offset: the probability is ``expit(slope * score + offset)``.

    The slope is not negative, so that a map fitted on few rows never reverses the model.
    """
    from scipy.optimize import minimize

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


def log_odds(probability: Floats) -> Floats:
    # Trees give exactly 0 and 1, whose infinite log-odds would decide the whole fit.
    return logit(0.0005 + 0.999 * probability)
