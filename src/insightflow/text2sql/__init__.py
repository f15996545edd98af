"""Text-to-SQL without an agent: schema context, reply parsing, validation, repairs and caveats."""
