"""The asset graph, and everything that plans and runs it. Nothing else imports Dagster."""
