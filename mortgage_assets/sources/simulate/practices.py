"""The invented lender's id, and the practices that it can have. Nothing heavy is imported."""

LEI = "SIMULATEDLENDER00001"
PRACTICES = {
    "underwriting": "Black applicants' odds of denial are 1.8 times as high",
    "overrides": "Their odds of denial are twice as high, only where the underwriting system recommends approval",
    "pricing": "Black borrowers pay 25 basis points more in rate",
    "fees": "They pay 25 basis points of the loan more in origination charges",
    "steering": "Their odds of an FHA loan are 1.8 times as high",
    "fallout": "Their odds of a withdrawn or incomplete file are 1.8 times as high",
    "delay": "They wait five days longer for a decision",
    "redlining": "Half of the applications from majority-minority tracts never come",
    "discouragement": "Half of the Black applicants never apply",
    "officer": "One loan officer charges Black borrowers 75 basis points more",
    "branch": "At one branch, Black applicants' odds of denial are five times as high",
}
