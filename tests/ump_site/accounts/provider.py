"""A mock OpenID provider on loopback. It approves everyone, and signs whatever `claims` a test gives it."""

import secrets
import threading
import time
from contextlib import contextmanager

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from flask import Flask, redirect, request
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server

CLIENT_ID, CLIENT_SECRET = "ump", secrets.token_hex()


def new_key():
    return RSAKey.generate_key(2048, {"kid": "only"})


class Provider:
    def __init__(self):
        self.published_key = self.signing_key = new_key()
        self.claims, self.profile, self.requests = {}, {}, {}
        self.url = ""

    @contextmanager
    def running(self):
        app = Flask(__name__)
        app.get("/.well-known/openid-configuration")(self.discovery)
        app.get("/authorize")(self.authorize)
        app.post("/token")(self.token)
        app.get("/keys")(self.keys)
        app.get("/userinfo")(self.userinfo)
        server = make_server("127.0.0.1", 0, app)
        self.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield self
        finally:
            server.shutdown()

    def discovery(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def authorize(self):
        code = secrets.token_hex()
        self.requests[code] = request.args
        return redirect(f"{request.args['redirect_uri']}?code={code}&state={request.args['state']}")

    def token(self):
        asked = self.requests.pop(request.form["code"])
        proved = create_s256_code_challenge(request.form["code_verifier"]) == asked["code_challenge"]
        if not proved or request.authorization.password != CLIENT_SECRET:
            return {"error": "invalid_grant"}, 400
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "sub": "1", "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        signed = jwt.encode({"alg": "RS256", "kid": "only"}, claims | self.claims, self.signing_key)
        return {"access_token": "unused", "token_type": "Bearer", "id_token": signed}

    def keys(self):
        return KeySet([self.published_key]).as_dict(private=False)

    def userinfo(self):
        return {"sub": "1", **self.profile}
