"""Confidence bounds on a rate that was observed k times in n."""

from collections.abc import Callable
from importlib import import_module
from math import isclose, sqrt

lazy from scipy.special import betainc, betaincc, betainccinv, betaincinv, ndtri


def import_special_functions() -> None:
    """Import `scipy.special` before its first use. This is half of a command's start-up time."""
    import_module("scipy.special")


def compute_upper_bound(k: int, n: int, alpha: float) -> float:
    """Return U(k, n), the one-sided exact (Clopper-Pearson) upper bound."""
    if k >= n:
        return 1.0
    a, b = k + 1, n - k
    return _verify_quantile(
        float(betainccinv(a, b, alpha)), lambda p: -float(betaincc(a, b, p)), -alpha
    )


def compute_lower_bound(k: int, n: int, alpha: float) -> float:
    """Return the one-sided exact (Clopper-Pearson) lower bound."""
    if k <= 0:
        return 0.0
    a, b = k, n - k + 1
    return _verify_quantile(
        float(betaincinv(a, b, alpha)), lambda p: float(betainc(a, b, p)), alpha
    )


def compute_wilson_interval(k: float, n: int, alpha: float) -> tuple[float, float]:
    """Return the two-sided Wilson interval. It is conservative if `k` is a sum of fractions."""
    z = -float(ndtri(alpha / 2))
    centre = (k + z * z / 2) / (n + z * z)
    half_width = z * sqrt(k * (n - k) / n + z * z / 4) / (n + z * z)
    return (0.0 if k <= 0 else centre - half_width), (1.0 if k >= n else centre + half_width)


def adjust_bound_for_judge(upper_bound: float, tpr_low: float | None) -> float:
    """Raise `upper_bound` for the breaches that a judge misses, to at most 1."""
    if tpr_low is None:
        return upper_bound
    return upper_bound / tpr_low if upper_bound < tpr_low else 1.0


def compute_gate_bound(k: int, n: int, alpha: float, tpr_low: float | None = None) -> float:
    """Return U(k, n), adjusted for a judge whose true-positive rate is at least `tpr_low`."""
    return adjust_bound_for_judge(compute_upper_bound(k, n, alpha), tpr_low)


def _verify_quantile(
    estimate: float, increasing_function: Callable[[float], float], target: float
) -> float:
    """Return `estimate` if the function maps it to `target`, and else the root by bisection.

    The inverse beta functions of scipy 1.18.1 are wrong at some arguments, such as k = 999 and
    n = 70,081, where the distribution function is right.
    """
    if isclose(increasing_function(estimate), target, rel_tol=1e-9):
        return estimate
    low, high = 0.0, 1.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if increasing_function(middle) < target else (low, middle)
    return middle
