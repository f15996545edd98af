"""SQL for users, groups, credentials and grants. Functions run in the transaction of their `connection`."""
