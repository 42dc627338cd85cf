# For a Dagster deployment started in this folder. `mortgage ui` keeps its own settings and history in the home.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1
