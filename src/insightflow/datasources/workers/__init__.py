"""Child processes that run queries and load spreadsheets under memory, time and temporary disk limits."""
