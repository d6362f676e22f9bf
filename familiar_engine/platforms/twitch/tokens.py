"""The streamer's token: granted with a code, kept in `.env`, and renewed when it expires.

twitchAPI's own code flow polls too fast and takes no refusal, and its renewal needs a secret.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp

from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FamiliarError, NotAllowedError
from familiar_engine.domain.ports import Clock
from familiar_engine.platforms.twitch.errors import LostError, RefusedError, SignedOutError
from familiar_engine.platforms.twitch.topics import SCOPES

ACCESS_TOKEN, REFRESH_TOKEN = "TWITCH_ACCESS_TOKEN", "TWITCH_REFRESH_TOKEN"
CLIENT_ID, CLIENT_SECRET, BASE_URL = "TWITCH_CLIENT_ID", "TWITCH_CLIENT_SECRET", "TWITCH_BASE_URL"
AGREE_WITHIN_S = 600  # Discord takes a command's answer for fifteen minutes.
PATIENCE = aiohttp.ClientTimeout(total=20)
ShowLink = Callable[[str], Awaitable[object]]

_PASTED = re.compile(r"(?:.*access_token=|oauth:|bearer\s+)?([^&]*)", re.IGNORECASE)
_BY_CODE = "urn:ietf:params:oauth:grant-type:device_code"
_SIGN_IN = "Sign in under Twitch in the panel's set-up."
_EXPIRED = f"Twitch refused the token: it has expired or was withdrawn. {_SIGN_IN}"
_NEEDS_A_SECRET = (
    f"Twitch renews this application's tokens only with its {CLIENT_SECRET}. "
    "Put that in .env, or register one whose client type is Public."
)


class Tokens:
    def __init__(self, secrets: Secrets, clock: Clock) -> None:
        self._secrets = secrets
        self._clock = clock
        # The token that was given, for each that a renewal has put in its place.
        self._given: dict[str, str] = {}

    @property
    def client_id(self) -> str:
        return self._secrets.get(CLIENT_ID) or ""

    @property
    def base_url(self) -> str:
        return (self._secrets.get(BASE_URL) or "").rstrip("/")

    @property
    def current(self) -> str:
        return bare_token(self._secrets.get(ACCESS_TOKEN) or "")

    @property
    def grant(self) -> object:
        """Changes with whatever an operator changes, and not with a renewal."""
        means = self.client_id, self._secrets.get(CLIENT_SECRET), self.base_url
        can_renew = bool(self._secrets.get(REFRESH_TOKEN))
        return self._given.get(self.current, self.current), can_renew, means

    def require(self) -> None:
        if not (self.current.isascii() and self.current.isalnum()):
            what = "is not a token" if self.current else "is not set"
            raise SignedOutError(f"{ACCESS_TOKEN} {what}. {_SIGN_IN}")

    async def use_client_id(self, client_id: str) -> None:
        if not client_id.strip().isalnum():
            raise NotAllowedError("A client id is letters and digits alone.")
        await asyncio.to_thread(self._secrets.save, CLIENT_ID, client_id)

    async def sign_in(self, show_link: ShowLink) -> None:
        """Returns once the streamer has agreed at that link, and the tokens are kept."""
        try:
            code = await self._post("device", scopes=SCOPES)
            if "device_code" not in code:
                raise NotAllowedError("Twitch does not know that client id. Copy it again.")
            await show_link(code["verification_uri"])
            await self._keep(await self._await_consent(code))
        except LostError:
            raise NotAllowedError("Twitch cannot be reached. Check the network.") from None

    async def renew(self) -> None:
        """A refresh token may work only once, so even a stop waits until the next is kept."""
        renewal = asyncio.create_task(self._renew())
        try:
            await asyncio.shield(renewal)
        finally:
            await asyncio.wait([renewal])

    async def _renew(self) -> None:
        if not (self.client_id and (refresh_token := self._secrets.get(REFRESH_TOKEN))):
            raise SignedOutError(_EXPIRED)
        answer = await self._post("token", grant_type="refresh_token", refresh_token=refresh_token)
        if "client secret" in answer.get("message", ""):
            raise RefusedError(_NEEDS_A_SECRET)
        if "access_token" not in answer:
            raise SignedOutError(_EXPIRED)
        self._given[answer["access_token"]] = self._given.get(self.current, self.current)
        try:
            await self._keep(answer)
        except FamiliarError as error:
            raise RefusedError(f"Twitch's new token could not be kept. {error}") from None

    async def _await_consent(self, code: dict[str, Any]) -> dict[str, Any]:
        asking = {"grant_type": _BY_CODE, "device_code": code["device_code"], "scopes": SCOPES}
        give_up_s = self._clock.monotonic() + AGREE_WITHIN_S
        while self._clock.monotonic() < give_up_s:
            await self._clock.sleep(code["interval"])
            try:
                answer = await self._post("token", **asking)
            except LostError:  # The link is still good.
                continue
            if "access_token" in answer:
                return answer
            if answer.get("message") not in ("authorization_pending", "slow_down"):
                break
        raise NotAllowedError("The link was declined, or has expired. Ask for a new one.")

    async def _keep(self, answer: dict[str, Any]) -> None:
        def save() -> None:
            self._secrets.save(REFRESH_TOKEN, answer["refresh_token"])
            self._secrets.save(ACCESS_TOKEN, answer["access_token"])

        await asyncio.to_thread(save)

    async def _post(self, path: str, **form: str) -> dict[str, Any]:
        """Twitch's answer, which for a refusal has a `message`."""
        form["client_id"] = self.client_id
        if path == "token" and (secret := self._secrets.get(CLIENT_SECRET)):
            form["client_secret"] = secret
        url = f"{self.base_url or 'https://id.twitch.tv'}/oauth2/{path}"
        try:
            async with aiohttp.request("POST", url, data=form, timeout=PATIENCE) as response:
                if response.status == 429 or response.status >= 500:
                    raise LostError
                return dict(await response.json())
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise LostError from error


def bare_token(pasted: str) -> str:
    """People paste it with "oauth:" in front, or inside the address that Twitch sent them to."""
    found = _PASTED.match(pasted.strip())
    return found[1].strip() if found else ""
