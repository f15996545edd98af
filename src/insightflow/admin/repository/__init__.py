"""SQL for the admin services."""
