"""Amounts as the terminal and the report write them."""


def dollars(amount: float) -> str:
    """Such as $2,438, $12.35 million or -$1.20 billion."""
    sign = "-" if round(amount) < 0 else ""
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if abs(amount) >= size:
            return f"{sign}${abs(amount) / size:,.2f} {word}"
    return f"{sign}${abs(amount):,.0f}"
