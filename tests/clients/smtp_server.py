"""An SMTP server on loopback that prints each mail as a line of JSON, until its input ends.

Arguments: the port and, for TLS with a login, starttls or tls, a certificate and its key.
It refuses gone@… for good, and busy@… for now. A mail to slow@… is taken long before its reply.
"""

import asyncio
import hashlib
import json
import ssl
import sys
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

REFUSALS = {"gone": "550 5.1.1 No such user", "busy": "451 4.3.0 Try again later"}


class Printer:
    async def handle_RCPT(
        self, _server: SMTP, _session: Session, envelope: Envelope, to: str, _options: list[str]
    ) -> str:
        envelope.rcpt_tos.append(to)
        return REFUSALS.get(to.partition("@")[0], "250 OK")

    async def handle_DATA(self, _server: SMTP, session: Session, envelope: Envelope) -> str:
        mail = message_from_bytes(envelope.original_content or b"", policy=policy.default)
        parts = [part for part in mail.walk() if not part.is_multipart()]
        bodies = {part.get_content_subtype(): part.get_content() for part in parts}
        attachments = {
            part.get_filename(): hashlib.sha256(part.get_content()).hexdigest()
            for part in parts
            if part.is_attachment()
        }
        record = {
            "to": envelope.rcpt_tos,
            "authenticated": bool(session.authenticated),
            "subject": mail["subject"],
            "headers": {name.lower(): value for name, value in mail.items()},
            "text": bodies["plain"].replace("\r\n", "\n"),
            "html": bodies["html"],
            "attachments": attachments,
        }
        print(json.dumps(record), flush=True)
        if envelope.rcpt_tos[0].startswith("slow@"):
            await asyncio.sleep(20)
        return "250 OK"


def log_in(
    _server: SMTP, _session: Session, _envelope: Envelope, _mechanism: str, given: LoginPassword
) -> AuthResult:
    return AuthResult(success=given == (b"plant", b"smtp-password"), handled=False)


def controller(port: int, security: list[str]) -> Controller:
    if not security:
        return Controller(Printer(), "127.0.0.1", port)
    mode, certificate, key = security
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    starts = mode == "starttls"
    return Controller(
        Printer(),
        "127.0.0.1",
        port,
        ssl_context=None if starts else context,
        tls_context=context if starts else None,
        require_starttls=starts,
        auth_require_tls=starts,
        authenticator=log_in,
    )


controller(int(sys.argv[1]), sys.argv[2:]).start()
print("listening", flush=True)
sys.stdin.read()
