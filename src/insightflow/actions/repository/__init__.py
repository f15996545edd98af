"""SQL for actions. Each function runs on the caller's connection, in the caller's transaction."""
