"""Many conversations at once, on replicas that fail."""
