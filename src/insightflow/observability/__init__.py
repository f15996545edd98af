"""Logs, metrics and traces. None of them contains a question or an answer."""
