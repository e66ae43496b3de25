"""The options that the examples share: which server to ask, and for which model."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import httpx
from replay_server import replaying


def api_key() -> str:
    """Strip and check the key, or httpx would refuse the header and quote the key in its error."""
    key = os.environ.get("LLM_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("LLM_API_KEY holds a control character, or one that is not ASCII")
    return key


def without_key(text: str) -> str:
    """Some servers quote the key in an error."""
    return text.replace(key, "[LLM_API_KEY]") if (key := api_key()) else text


@dataclass(frozen=True)
class Upstream:
    base_url: str
    model: str

    def request(self, messages: list[dict[str, Any]], **fields: Any) -> dict[str, Any]:
        """The keywords of a streamed Chat Completions request, for an httpx client's `stream`."""
        key = api_key()
        return {
            "method": "POST",
            "url": f"{self.base_url.rstrip('/')}/chat/completions",
            "headers": {"authorization": f"Bearer {key}"} if key else {},
            "json": {"model": self.model, "messages": messages, "stream": True, **fields},
            "timeout": httpx.Timeout(120, connect=10),
        }


@contextmanager
def command_line(
    parser: argparse.ArgumentParser, script: str
) -> Iterator[tuple[Upstream, argparse.Namespace]]:
    """Read the options. Without a base URL, a replay server plays `script` while the example runs."""
    parser.add_argument("--base-url", help="such as http://localhost:11434/v1; a key goes in LLM_API_KEY")
    parser.add_argument("--model", help="needed with --base-url")
    parser.add_argument("--pause", type=float, default=0.03, help="seconds between replayed tokens")
    options = parser.parse_args()
    if bool(options.base_url) != bool(options.model):
        parser.error("--base-url and --model go together")
    if options.base_url and not options.base_url.startswith(("http://", "https://")):
        parser.error("--base-url starts with http:// or https://")
    try:
        api_key()
    except ValueError as error:
        parser.error(str(error))
    with nullcontext(options.base_url) if options.base_url else replaying(options.pause) as base_url:
        try:
            yield Upstream(base_url, options.model or script), options
        except KeyboardInterrupt:
            raise SystemExit(130) from None
