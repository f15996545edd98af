"""The durable job queue and leader-elected periodic tasks."""
