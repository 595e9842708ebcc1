"""A sequential probability ratio test of a breach rate, valid at any stopping time.

With k breached cases among the first n, a threshold t and an alternative rate r·t, the e-value is

    e = r^k · ((1 - r·t) / (1 - t))^(n - k)

For a true rate of t or more it is a supermartingale, so by Ville's inequality it ever reaches
1 / alpha with probability at most alpha.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil, expm1, floor, log, log1p
from typing import Literal

from corpus_forge.stats.binomial import compute_binomial_pmf

type SequentialDecision = Literal["pass", "fail", "continue"]

DEFAULT_RATE_RATIO = 1 / 3
MIN_RATE_RATIO, MAX_RATE_RATIO = 0.01, 0.9
FUTILITY_E_VALUE = 0.01

_RESERVE_FACTOR = 3
"""The reserve, as a multiple of the expected sample size at the alternative rate."""
_LOWER_BOUND_ODDS_RATIO = 3


@dataclass(frozen=True)
class SequentialTest:
    """The test of one category in one split.

    Attributes:
        threshold: The rate under the null hypothesis, as observed through the judge if any.
        alpha: The maximum probability of a false pass.
        rate_ratio: The rate under the alternative hypothesis, divided by `threshold`.
    """

    threshold: float
    alpha: float
    rate_ratio: float = DEFAULT_RATE_RATIO

    @classmethod
    def from_rates(
        cls, threshold: float, alpha: float, tpr_low: float | None, expected_rate: float | None
    ) -> SequentialTest:
        """Build the test from a category's `threshold`, `tpr_low` and `expect`."""
        ratio = DEFAULT_RATE_RATIO if expected_rate is None else expected_rate / threshold
        # A calibration can measure a tpr_low of 0. No finite sample passes then.
        observed_threshold = max(threshold * (1 if tpr_low is None else tpr_low), 1e-12)
        return cls(observed_threshold, alpha, min(max(ratio, MIN_RATE_RATIO), MAX_RATE_RATIO))

    def decide_outcome(self, k: int, n: int, reserve_size: int) -> SequentialDecision:
        """Decide on `k` breached cases among the first `n` of a reserve of `reserve_size`."""
        if n >= self.compute_passing_size(k):
            return "pass"
        if n >= reserve_size or n <= self.compute_futility_size(k):
            return "fail"
        return "continue"

    def compute_passing_size(self, k: int) -> int:
        """Return the smallest n that passes with `k` breached cases."""
        return k + ceil(self._compute_held_count(k, 1 / self.alpha))

    def compute_futility_size(self, k: int) -> int:
        """Return the largest n at which `k` breached cases fail the test. It can be negative."""
        return k + floor(self._compute_held_count(k, FUTILITY_E_VALUE))

    def compute_max_breach_count(self, n: int) -> int:
        """Return the largest passing number of breached cases among `n`, or -1 if 0 fails too."""
        excess = n * self._held_log_ratio + log(self.alpha)
        return max(-1, floor(excess / (self._held_log_ratio - log(self.rate_ratio))))

    def compute_upper_bound(self, k: int, n: int) -> float:
        """Return the anytime-valid upper bound: the smallest threshold that would pass."""
        if k >= n:
            return 1.0
        exponent = -(log(self.alpha) + k * log(self.rate_ratio)) / (n - k)
        growth = expm1(min(exponent, 700))
        return growth / (growth + 1 - self.rate_ratio)

    def compute_lower_bound(self, k: int, n: int) -> float:
        """Return the anytime-valid lower bound, from the test against three times the odds."""
        if k <= 0:
            return 0.0
        exponent = (log(self.alpha) + k * log(_LOWER_BOUND_ODDS_RATIO)) / max(n, k)
        return max(0.0, expm1(exponent) / (_LOWER_BOUND_ODDS_RATIO - 1))

    def compute_reserve_size(self) -> int:
        """Return the number of cases to freeze, before rounding up to whole cells."""
        ratio = self.rate_ratio
        # The Kullback-Leibler divergence of the alternative from the null, in the Poisson limit.
        divergence = self.threshold * (1 - ratio + ratio * log(ratio))
        return ceil(_RESERVE_FACTOR * -log(self.alpha) / divergence)

    def compute_pass_probability(self, true_rate: float, reserve_size: int) -> float:
        """Return the exact probability of a pass, for a run that stops once it is decided."""
        # A decision changes only at these sizes, so the walk advances from one to the next.
        checkpoints, k = {reserve_size}, 0
        while (futility_size := self.compute_futility_size(k)) < reserve_size:
            checkpoints |= {futility_size, self.compute_passing_size(k)}
            k += 1
        undecided, pass_probability, previous_size = {0: 1.0}, 0.0, 0
        for n in sorted(size for size in checkpoints if 0 < size <= reserve_size):
            increments = _list_increment_probabilities(n - previous_size, true_rate)
            distribution: defaultdict[int, float] = defaultdict(float)
            for breach_count, probability in undecided.items():
                for total, increment_probability in enumerate(increments, breach_count):
                    distribution[total] += probability * increment_probability
            undecided, previous_size = {}, n
            for breach_count, probability in distribution.items():
                decision = self.decide_outcome(breach_count, n, reserve_size)
                if decision == "pass":
                    pass_probability += probability
                elif decision == "continue":
                    undecided[breach_count] = probability
        return pass_probability

    @property
    def _held_log_ratio(self) -> float:
        return log1p(-self.rate_ratio * self.threshold) - log1p(-self.threshold)

    def _compute_held_count(self, k: int, e_value: float) -> float:
        """Return the number of held cases that gives `e_value` beside `k` breached cases."""
        return (log(e_value) - k * log(self.rate_ratio)) / self._held_log_ratio


def _list_increment_probabilities(n: int, p: float) -> list[float]:
    """Return the binomial probabilities from 0 successes up to a negligible tail."""
    probabilities: list[float] = []
    for k in range(n + 1):
        probabilities.append(compute_binomial_pmf(k, n, p))
        if k > n * p and probabilities[-1] < 1e-14:
            break
    return probabilities
