"""Who may ask. A browser will send any site's requests to localhost, so being local proves nothing by itself."""

import hmac
from collections.abc import Mapping
from http import HTTPStatus
from ipaddress import ip_address

from learnloop.journal.refusal import Refusal

# No script, style or frame but the page's own, and no other site may embed a response.
RESPONSE_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """Say whether a name or address can only mean this machine.

    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "[::1]", "0.0.0.0", "127.0.0.1.example.com")]
    [True, True, True, False, False]
    """
    if host.lower() in ("localhost", "127.0.0.1"):
        return True
    try:
        return ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return False


def check_caller(headers: Mapping[bytes, bytes], token: str | None, *, public: bool) -> None:
    """Refuse a request from another site, or without the token. A `public` path shows no data."""
    host, origin, site = (headers.get(name, b"").decode("latin-1") for name in (b"host", b"origin", b"sec-fetch-site"))
    # A site can point its own name at 127.0.0.1, and is then its own origin. It cannot know the token, though.
    if not token and host and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
        raise Refusal(
            f"With no token, this server answers only as localhost, not as {host!r:.80}. Set LEARNLOOP_TOKEN.",
            status=HTTPStatus.FORBIDDEN,
        )
    foreign = site not in ("same-origin", "none") if site else origin and origin.partition("://")[2] != host
    if foreign and not (public and not origin):  # Another site may link to the page.
        raise Refusal("Other sites' pages may not use this server. Call it from yours.", status=HTTPStatus.FORBIDDEN)
    if token and not public:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), token.encode()):
            raise Refusal(
                "The token is absent or wrong. Send the header 'Authorization: Bearer TOKEN'.",
                status=HTTPStatus.UNAUTHORIZED,
            )
