"""A lender's table with the faults that scoring must survive, and quick ways to build and to run commands."""

import numpy as np
from click.testing import CliRunner

from mortgage_assets.cli import main
from mortgage_assets_tests.support import applicants, build, up_to

REASONS = [f"reason_{rank}" for rank in (1, 2, 3, 4)]
SETTINGS = "[studies.own]\nfile = 'own.csv'\noutcome = 'bad'\nbad = 1\nperiod = 'year'\ntest = [2021]\n"
STRONG = {
    "loan_id": "A",
    "credit_score": 800,
    "ltv": 55,
    "income": 90_000,
    "channel": "Retail",
    "months_since_inquiry": 12,
    "widget": 8.0,
}
WEAK = STRONG | {"credit_score": 610, "ltv": 96, "channel": "Broker"}


def loans(rows=2400, seed=0):
    """A bureau's -7 marks a risky sixth of the rows, and risk rises with the unrecognized `widget`."""
    table, rng = applicants(rows, seed), np.random.default_rng(seed + 100)
    is_coded = rng.random(rows) < np.where(table["bad"], 0.4, 0.12)
    table["months_since_inquiry"] = np.where(is_coded, -7, rng.integers(0, 25, rows))
    table["widget"] = (rng.normal(10, 2, rows) + 1.2 * table["bad"]).round(1)
    return table.assign(credit_score=table["credit_score"].clip(upper=850))


def rebuild(home, extra="", settings=SETTINGS):
    steps = [*up_to("version_comparison", "reason_codes"), "stored_version"]
    return build(home.root, only=steps, settings=settings + extra)


def command(home, *arguments, code=0):
    """Run a command in this process, and return all that it printed."""
    result = CliRunner().invoke(main, [*map(str, arguments), "--home", str(home.root)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output
