# For `dagster dev -w workspace.yaml`, which forgets its history at exit. `mortgage ui` keeps it in the home.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1
