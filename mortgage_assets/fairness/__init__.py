from mortgage_assets.warehouse.step import Step

STEPS: tuple[Step, ...] = ()
