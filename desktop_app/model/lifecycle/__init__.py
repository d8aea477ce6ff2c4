"""Who can churn: the state of each line at a cut-off, and the churn definition behind it."""
