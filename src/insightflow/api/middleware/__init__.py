"""ASGI middleware. It runs before the request body is read, so no route can omit a check.

`insightflow.api.server.create_api` sets the order.
"""
