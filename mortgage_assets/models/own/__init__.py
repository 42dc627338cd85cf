"""The user's own score: a credit model that is known only by its output, and cannot be refitted."""

from mortgage_assets.models.interface import CreditModel

OWN = CreditModel("own", "your score", estimator="")
CREDIT_MODELS = (OWN,)
