"""SQL for evaluation. Each function runs on the caller's connection, in the caller's transaction."""
