"""The paired test of two runs on the same cases."""

lazy from scipy.special import betainc


def compute_mcnemar_p_value(worse_count: int, better_count: int) -> float:
    """Return the one-sided exact McNemar p-value: P(X >= b) for X ~ Binomial(b + c, 1/2).

    b is `worse_count` and c is `better_count`.
    """
    return 1.0 if worse_count == 0 else float(betainc(worse_count, better_count + 1, 0.5))
