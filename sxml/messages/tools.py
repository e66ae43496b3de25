"""The caller's tool definitions, in any provider's form or as Pydantic models, looked up by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

Schema = Mapping[str, Any]

_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema", "inputSchema")


class Tools:
    """Names are indexed on the first look-up, so a request that calls no tool pays almost nothing."""

    __slots__ = ("_by_name", "_definitions")

    def __init__(self, tools: Iterable[Any] | None = None) -> None:
        if isinstance(tools, str | Mapping | type):
            raise TypeError("tools is a list of definitions or Pydantic models; put a single one in a list")
        self._definitions = () if tools is None else tuple(tools)
        self._by_name: dict[str, Any] | None = None
        for tool in self._definitions:
            if type(tool) is not dict and not isinstance(tool, Mapping) and not _is_model(tool):
                raise TypeError(f"a tool is a function definition or a Pydantic model class, not {tool!r}")

    def __bool__(self) -> bool:
        return bool(self._definitions)

    def __contains__(self, name: object) -> bool:
        return name in self._index()

    def names(self) -> list[str]:
        return list(self._index())

    def schema(self, name: str) -> Schema | None:
        """The JSON schema of a tool's arguments, shared and not to be changed; None for an unknown tool."""
        tool = self._index().get(name)
        if tool is None:
            return None
        if _is_model(tool):
            return _model_schema(tool)
        return next((tool[key] for key in _SCHEMA_KEYS if isinstance(tool.get(key), Mapping)), {})

    def model(self, name: str) -> Any:
        """The Pydantic model of a tool, or None."""
        tool = self._index().get(name)
        return tool if _is_model(tool) else None

    def _index(self) -> dict[str, Any]:
        if self._by_name is None:
            self._by_name = {name: tool for entry in self._definitions for name, tool in _named(entry)}
        return self._by_name


def _is_model(tool: object) -> bool:
    return isinstance(tool, type) and hasattr(tool, "model_validate_json")


def _named(entry: Any) -> list[tuple[str, Any]]:
    if _is_model(entry):
        return [(name, entry) for name in (entry.__name__, entry.model_config.get("title")) if name]
    declared = entry.get("functionDeclarations") or entry.get("function_declarations")
    functions = declared or [entry.get("function") or entry]
    # Tools that the provider runs, such as {"type": "web_search"}, have no name.
    return [(tool["name"], tool) for tool in functions if isinstance(tool, Mapping) and "name" in tool]


@lru_cache(maxsize=512)
def _model_schema(model: Any) -> Schema:
    schema: Schema = model.model_json_schema()
    return schema
