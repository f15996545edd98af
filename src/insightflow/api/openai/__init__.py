"""The OpenAI-compatible endpoint, through which a chat client uses InsightFlow as a model."""
