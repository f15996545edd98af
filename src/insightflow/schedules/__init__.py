"""Scheduled queries and alerts: one approval, then recurring deliveries with no model call."""
