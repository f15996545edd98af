"""The cross-encoder that scores how well a passage answers a question."""
