"""Prints the OpenAPI document. No service is started."""

import json

from insightflow.api.server import create_schema_app

print(json.dumps(create_schema_app().openapi()))
