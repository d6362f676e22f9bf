"""A whole recording at once. A live socket takes audio little faster than it is spoken."""

import asyncio
from collections.abc import Sequence

from deepgram.core.api_error import ApiError
from deepgram.types import ListenV1Response
from httpx import AsyncClient

from familiar_engine.config.secrets import Secrets
from familiar_engine.providers.speech.deepgram.client import DEEPGRAM, new_client, read_options
from familiar_engine.providers.speech.service import tls_context

_RECORDING_LIMIT_S = 20


async def transcribe_file(secrets: Secrets, file: bytes, names: Sequence[str]) -> str:
    options = read_options(secrets)
    try:
        async with await asyncio.to_thread(lambda: AsyncClient(verify=tls_context())) as http:
            client = await asyncio.to_thread(new_client, secrets, http)
            media = await asyncio.to_thread(lambda: client.listen.v1.media)
            heard = await media.transcribe_file(
                request=file,
                model=options.model,
                language=options.language,
                punctuate=True,
                mip_opt_out=True,
                keyterm=options.keyterms(names),
                request_options={"max_retries": 0, "timeout_in_seconds": _RECORDING_LIMIT_S},
            )
        assert isinstance(heard, ListenV1Response)  # The other kind answers a callback.
        best = [each.alternatives[0] for each in heard.results.channels if each.alternatives]
        return " ".join(each.transcript or "" for each in best).strip()
    except ApiError as error:
        raise DEEPGRAM.refusal(error.status_code or 500) from None
    except Exception as error:
        raise DEEPGRAM.explain(error) from None
