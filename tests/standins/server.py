"""What every stand-in for a provider is served by."""

from aiohttp import web


class LoopbackServer:
    """A subclass gives `application`. Inside its block it answers at `url`."""

    async def __aenter__(self):
        self._runner = web.AppRunner(
            self.application(), handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
