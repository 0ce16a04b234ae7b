"""Load the parts of the `anthropic` SDK that we call, and leave the rest on disk.

`import anthropic` runs some 3,800 modules, nearly all of them types that its index packages
re-export, and that is most of our start-up time and memory. Here an index is entered without
being run, and each name comes from the module that the index gives for it, when first asked for.
Any other name runs the whole index, so a later `import anthropic` offers all that it should.
"""

import functools
import importlib
import logging
import re
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import TYPE_CHECKING, Any

from core.model.failures import Failure

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

_FROM = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")
_importing = threading.Lock()

_BAD_KEY = "ANTHROPIC_API_KEY holds a character that no key has. Paste it again, then restart."
_BAD_URL = "ANTHROPIC_BASE_URL is not an http:// or https:// address. Correct it, then restart."
_BAD_NETWORK = (
    "The connection to the model could not be set up ({}). Check SSL_CERT_FILE, and that "
    "HTTPS_PROXY and ALL_PROXY are unset or http:// addresses, then restart."
)


class _Index(SourceFileLoader):
    """Finds and loads the SDK's top package and its packages of types."""

    @classmethod
    def find_spec(cls, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "anthropic" and not name.startswith("anthropic.types"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = cls(name, spec.loader.path)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(self._fetch, module)

    @functools.cached_property
    def _homes(self) -> dict[str, tuple[str, str]]:
        imports = _FROM.findall(self.get_data(self.path).decode())
        return {
            alias or name: (home, name)
            for home, names in imports
            for name, alias in _NAME.findall(names)
        }

    def _fetch(self, module: ModuleType, name: str) -> Any:
        if name in self._homes:
            home, original = self._homes[name]
            vars(module)[name] = getattr(importlib.import_module(home, self.name), original)
        elif name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        elif PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
            return importlib.import_module(f"{self.name}.{name}")
        else:
            del vars(module)["__getattr__"]
            super().exec_module(module)
        return getattr(module, name)


def _import() -> None:
    sys.meta_path.insert(0, _Index)
    try:
        from anthropic import APIStatusError, AsyncAnthropic, AsyncStream, Omit  # noqa: F401

        # The SDK would import this on the event loop, at its first error.
        from anthropic.types.shared import ErrorDetails  # noqa: F401
    except Exception:
        logging.getLogger(__name__).info("Importing all of this SDK version", exc_info=True)
        for name in [name for name in list(sys.modules) if name.split(".")[0] == "anthropic"]:
            del sys.modules[name]
    finally:
        sys.meta_path.remove(_Index)


def connect(api_key: str, base_url: str | None, silence: float) -> "AsyncAnthropic | Failure":
    """A client that takes neither key nor address from the environment. Slow: use a thread."""
    with _importing:
        _import()
        import httpx2
        from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, Omit

    if not (api_key.isascii() and api_key.isprintable()):
        return Failure("key", _BAD_KEY)
    # People often paste the address with the part that the SDK adds.
    root = re.sub(r"(/v1(/messages)?)?/*$", "", (base_url or "https://api.anthropic.com").strip())
    # A server on the local network may want no key, but the SDK insists on one.
    key = api_key or "none"
    headers: dict[str, Any] = {"Authorization": f"Bearer {key}", "X-Api-Key": Omit()}
    try:
        url = httpx2.URL(root)
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) >= 2**16:
            return Failure("rejected", _BAD_URL)
        return AsyncAnthropic(
            api_key=key,
            base_url=url,
            default_headers=headers,
            http_client=DefaultAsyncHttpxClient(),
            max_retries=0,
            timeout=httpx2.Timeout(silence, connect=10),
            open_telemetry=False,
        )
    except httpx2.InvalidURL:
        return Failure("rejected", _BAD_URL)
    except (ImportError, OSError, ValueError) as error:
        # The error's own text could show a proxy's password.
        return Failure("rejected", _BAD_NETWORK.format(type(error).__name__))
