"""Events to Prometheus families, one subject a file."""
