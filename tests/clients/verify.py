"""Opens what a channel sent, with the libraries that receivers use. It reads and writes JSON."""

import json
import sys
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

import http_ece
import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from standardwebhooks import Webhook

Json = dict[str, Any]
BROWSER_KEY = ec.derive_private_key(20260101, ec.SECP256R1())
BROWSER_SECRET = bytes(range(16))


def decoded(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def subscription(_: Json) -> Json:
    point = BROWSER_KEY.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return {
        "p256dh": urlsafe_b64encode(point).decode(),
        "auth": urlsafe_b64encode(BROWSER_SECRET).decode(),
    }


def web_push(sent: Json) -> Json:
    key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), decoded(sent["key"]))
    body = decoded(sent["body"])
    content = http_ece.decrypt(body, private_key=BROWSER_KEY, auth_secret=BROWSER_SECRET)
    claims = jwt.decode(sent["token"], key, ["ES256"], audience=sent["audience"])
    return {"claims": claims, "content": json.loads(content)}


def assertion(sent: Json) -> Json:
    return jwt.decode(sent["token"], sent["key"], ["RS256"], audience=sent["audience"])


def webhook(sent: Json) -> Json:
    return Webhook(sent["secret"]).verify(sent["body"], sent["headers"])


TASKS = {task.__name__: task for task in (subscription, web_push, assertion, webhook)}
print(json.dumps(TASKS[sys.argv[1]](json.loads(sys.argv[2]))))
