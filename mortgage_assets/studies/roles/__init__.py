"""One dictionary of column roles, shared by every source. Nothing heavy is imported."""

from mortgage_assets.studies.roles.context import DATES, NEIGHBORHOOD, ON_REQUEST, STRUCTURE
from mortgage_assets.studies.roles.factors import FACTORS
from mortgage_assets.studies.roles.history import HISTORY
from mortgage_assets.studies.roles.later import LATER
from mortgage_assets.studies.roles.people import PERSONAL, PROTECTED
from mortgage_assets.studies.roles.role import Role
from mortgage_assets.studies.roles.servicing import SERVICING, SERVICING_BY_DEFAULT

__all__ = ["ROLES", "Role"]

# A column takes the first role that fits, so the narrow and the barred come first: `tract_minority_pct` is not an
# applicant's race, `spouse_income` is not just an income, and `current_ltv` is not the LTV at application.
_IN_ORDER = (
    *(*NEIGHBORHOOD, *PROTECTED, *LATER, *DATES, *STRUCTURE, *PERSONAL, *ON_REQUEST),
    *(*SERVICING, *HISTORY, *FACTORS, *SERVICING_BY_DEFAULT),
)
ROLES: dict[str, Role] = {role.name: role for role in _IN_ORDER}
