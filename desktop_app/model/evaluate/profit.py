"""Maximum profit (MP) and expected maximum profit (EMP) of a retention campaign.

The profit per customer is CLV·[(γ(1−δ) − φ)·TP − (δ+φ)·FP] / N, where γ is the acceptance rate, and
δ and φ are the costs of the offer and the contact as fractions of CLV.
"""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, divide_or_default
from desktop_app.model.core.metrics import RankedCounts
from desktop_app.model.core.options import Options, option
from desktop_app.model.inference.tabular.column_selection import parse_billing_months

MAX_CLV = 1e9
_BETA_CONCENTRATION = 20


@dataclass(frozen=True)
class ProfitOptions(Options):
    """The customer value, costs and acceptance rate of a retention campaign."""

    clv: float = option(
        200.0, "Value of each customer", "What a customer who stays is worth, where no column says.", 0, MAX_CLV
    )
    months: int = option(
        6,
        "Months that they stay",
        "For a value that is a monthly or annual bill: how long a customer who is kept stays.",
        1,
        120,
    )
    offer: float = option(10.0, "Cost of the offer", "Paid for everyone who takes it.", 0, 1e9)
    contact: float = option(1.0, "Cost of a contact", "Paid for everyone contacted.", 0, 1e9)
    acceptance: float = option(
        0.3, "Churners who accept", "The share of churners whom the offer keeps (γ).", 0.01, 0.99, percent=True
    )

    def compute_value_multiplier(self, value_column: str) -> float:
        """Return the lifetime value of one unit of `value_column`, or of one customer if it is empty."""
        if not value_column:
            return self.clv
        billing_months = parse_billing_months(value_column)
        return 1.0 if billing_months is None else self.months / billing_months

    def compute_expected_cost(self, risk: FloatArray) -> FloatArray:
        """Return the expected cost of contacting customers with churn probability `risk`.

        Customers who would not have churned also take the offer.
        """
        return self.contact + self.offer * (1 - risk * (1 - self.acceptance))


def compute_profit_curve(ranking: RankedCounts, economics: ProfitOptions) -> tuple[FloatArray, FloatArray]:
    """Return the fraction of customers contacted, by descending score, and the profit per customer."""
    gain_per_churner = economics.acceptance * (economics.clv - economics.offer) - economics.contact
    profits = gain_per_churner * ranking.positives - (economics.offer + economics.contact) * ranking.negatives
    contact_counts = np.concatenate([[0], np.cumsum(ranking.positives + ranking.negatives)])
    return contact_counts / contact_counts[-1], np.concatenate([[0], np.cumsum(profits)]) / contact_counts[-1]


def compute_maximum_profit(ranking: RankedCounts, economics: ProfitOptions) -> float:
    return float(compute_profit_curve(ranking, economics)[1].max())


def compute_expected_maximum_profit(ranking: RankedCounts, economics: ProfitOptions) -> float:
    """Return the EMP per customer, with γ ~ Beta of mean `acceptance`: Beta(6, 14) by default.

    Isotonic regression of the churn rate gives the convex hull of the ROC curve. Each segment of
    the hull is contacted exactly when γ exceeds its break-even value.
    """
    from scipy.optimize import isotonic_regression
    from scipy.special import betaincc

    sizes = (ranking.positives + ranking.negatives).astype(float)
    churn_rate = isotonic_regression(ranking.positives / sizes, weights=sizes, increasing=False).x
    slope = churn_rate * max(economics.clv - economics.offer, 0)
    cost = economics.contact + (1 - churn_rate) * economics.offer
    break_even = np.minimum(divide_or_default(cost, slope, 1.0), 1)
    a, b = (_BETA_CONCENTRATION * economics.acceptance, _BETA_CONCENTRATION * (1 - economics.acceptance))
    revenue = slope * economics.acceptance * betaincc(a + 1, b, break_even)
    return float(sizes @ (revenue - cost * betaincc(a, b, break_even)) / sizes.sum())
