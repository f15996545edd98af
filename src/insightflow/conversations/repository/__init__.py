"""SQL for conversations. Each function runs on the caller's connection, in the caller's transaction."""
