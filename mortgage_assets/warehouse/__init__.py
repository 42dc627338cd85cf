"""Where results live: table schemas, staging and publishing, manifests and the DuckDB catalogue."""
