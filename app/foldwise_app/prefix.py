"""Serving under FOLDWISE_ROOT_PATH, whether a proxy passes the prefix on or strips it."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class Prefix:
    def __init__(self, app: ASGIApp, root: str) -> None:
        self._app, self._root = app, root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, root = scope["path"], self._root
        if path == root:  # The page's links are relative, so they need the slash.
            return await RedirectResponse(f"{root}/")(scope, receive, send)
        whole = path if path.startswith(f"{root}/") else root + path
        return await self._app({**scope, "root_path": root, "path": whole}, receive, send)
