"""An OpenID Connect provider whose tokens a test can alter. Unlike a real one, it accepts a code twice."""

import time
from base64 import b64encode
from secrets import token_hex
from urllib.parse import parse_qsl, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import ECKey

from tests.support.loopback import LoopbackServer

CLIENT_ID, CLIENT_SECRET = "insightflow", "a-client-secret"


def generate_key(key_id=None):
    return ECKey.generate_key("P-256", {"kid": key_id or token_hex(4)})


class FakeIdentityProvider(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.settings = {
            "oidc_issuer": self.origin,
            "oidc_client_id": CLIENT_ID,
            "oidc_client_secret": CLIENT_SECRET,
        }
        self.key, self.metadata, self._grants = generate_key(), {}, {}

    def authorize(self, url, claims, *, key=None, userinfo=None):
        """Approve the authorization request `url`, and return the callback's parameters."""
        request, code, now = dict(parse_qsl(urlsplit(url).query)), token_hex(8), int(time.time())
        key = key or self.key
        defaults = {"iss": self.origin, "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        payload = defaults | {"nonce": request["nonce"]} | claims
        id_token = jwt.encode({"alg": "ES256", "kid": key.kid}, payload, key)
        self._grants[code] = (request, id_token, {"sub": claims["sub"]} | (userinfo or {}))
        return {"state": request["state"], "code": code}

    def handle_request(self, exchange):
        match exchange.path:
            case "/.well-known/openid-configuration":
                endpoints = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
                metadata = {"issuer": self.origin, "id_token_signing_alg_values_supported": ["ES256"]}
                exchange.send_json(
                    metadata | {name: f"{self.origin}/{name}" for name in endpoints} | self.metadata
                )
            case "/jwks_uri":
                exchange.send_json({"keys": [self.key.as_dict(private=False)]})
            case "/token_endpoint":
                self._issue_token(exchange)
            case "/userinfo_endpoint":
                exchange.send_json(self._grants[exchange.headers["Authorization"].split()[1]][2])
            case _:
                exchange.send_json({}, 404)

    def parse_body(self, content):
        return dict(parse_qsl(content.decode()))

    def _issue_token(self, exchange):
        form = exchange.body
        if self.metadata.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            is_authenticated = form.get("client_secret") == CLIENT_SECRET
        else:
            credentials = b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
            is_authenticated = exchange.headers["Authorization"] == f"Basic {credentials}"
        if not is_authenticated:
            return exchange.send_json({"error": "invalid_client"}, 401)
        request, id_token, _ = self._grants.get(form["code"], ({}, None, None))
        if request.get("code_challenge") != create_s256_code_challenge(form["code_verifier"]):
            return exchange.send_json({"error": "invalid_grant"}, 400)
        return exchange.send_json(
            {"access_token": form["code"], "token_type": "Bearer", "id_token": id_token}
        )
