"""The most gainful decisions under linear constraints, found through the dual problem."""

import numpy as np
from scipy.optimize import minimize

from evenhand.stats.predictions import Floats

#: Caps each scaled multiplier, since the dual of an infeasible problem has no minimum.
_LARGEST_MULTIPLIER = 1e3


def solve(
    gain: Floats,
    A: Floats,
    b: Floats,
    weight: Floats | None = None,
    *,
    start: Floats | None = None,
    smoothing: float = 0.003,
) -> Floats:
    """Multipliers of the rule ``h = gain - A @ multipliers > 0``.

    Among all rules, ``h`` maximizes ``mean(gain * h)`` subject to ``mean(A * h) <= b``, up to
    the rows within about ``smoothing`` of its boundary, which count as partly selected. Those
    can be many when rows are tied, and the bounds may be infeasible, so check the rule.

    Parameters
    ----------
    gain : array of shape (n_rows,)
        What selecting each row is worth, on the scale of a probability: ``p - threshold``.
    A : array of shape (n_rows, n_constraints)
    b : array of shape (n_constraints,)
    weight : array of shape (n_rows,), optional
    start : array of shape (n_constraints,), optional
        The multipliers of a similar problem.

    Returns
    -------
    multipliers : array of shape (n_constraints,), none negative
    """
    share = np.full(len(gain), 1 / len(gain)) if weight is None else weight / weight.sum()
    # Columns of one size: a small group's would otherwise dominate the curvature.
    scale = np.sqrt(np.einsum("i,ij,ij->j", share, A, A))
    scale[scale == 0] = 1

    def dual(scaled: Floats, width: float) -> tuple[float, Floats]:
        multipliers = scaled / scale
        margin = (gain - A @ multipliers) / width
        # Softplus and its slope from one exponential, capped short of slow subnormal numbers.
        tail = np.exp(-np.minimum(np.abs(margin), 30))
        softplus = np.maximum(margin, 0) + np.log1p(tail)
        selected = 0.5 + np.copysign(1 / (1 + tail) - 0.5, margin)
        value = width * (share @ softplus) + b @ multipliers
        return value, (b - (share * selected) @ A) / scale

    scaled = np.zeros(len(b)) if start is None else start * scale
    for width in (10 * smoothing, smoothing) if start is None else (smoothing,):
        scaled = minimize(
            dual,
            scaled,
            args=(width,),
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, _LARGEST_MULTIPLIER)] * len(b),
            options={"maxiter": 200, "ftol": 1e-11, "gtol": 2e-5, "maxcor": 20},
        ).x
    return scaled / scale
