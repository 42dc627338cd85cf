"""What is out of date, and how a step is carried out. Nothing here imports Dagster."""
