"""Amounts as the terminal and the report write them."""

FEWEST_IN_A_SUM = 3
"""A sum over fewer loans would give away one borrower's balance."""


def dollars(amount: float) -> str:
    """Such as $2,438, $12.35 million or -$1.20 billion."""
    sign = "-" if round(amount) < 0 else ""
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if abs(amount) >= size:
            return f"{sign}${abs(amount) / size:,.2f} {word}"
    return f"{sign}${abs(amount):,.0f}"


def loans_with_balance(count: int, balance_usd: float, summed: int) -> str:
    """Such as "8 loans with a last balance of $1.20 million", where `summed` of the loans have a balance."""
    loans = "1 loan" if count == 1 else f"{count:,} loans"
    return f"{loans} with a last balance of {dollars(balance_usd)}" if summed >= FEWEST_IN_A_SUM else loans
