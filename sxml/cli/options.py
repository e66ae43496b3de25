"""The options that commands share, and the `SxmlConfig` that they describe."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from sxml.batch.readers import FORMATS, MAX_RECORD_SIZE
from sxml.cli.terminal import harmless
from sxml.config import SxmlConfig

Command = TypeVar("Command", bound=Callable[..., Any])

# Each of these flags names tags, and sets one option on them.
_TAG_FLAGS: dict[str, dict[str, Any]] = {
    "tags": {},
    "optional_open": {"optional_open": True},
    "stop": {"unclosed": "close"},
    "raw": {"body": "raw"},
    "json_body": {"body": "json"},
}
_CONFIG_FLAGS = ("start_inside", "ignore_case", "skip_fences", "max_nesting_depth", "max_buffer_size")


def _group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _tags_option(*flags: str, help: str) -> Callable[[Any], Any]:
    return click.option(*flags, metavar="TAGS", multiple=True, help=help)


_FILE = click.Path(exists=True, dir_okay=False)

input_options = _group(
    click.argument("files", metavar="[FILE]...", nargs=-1),
    click.option(
        "-f",
        "--field",
        metavar="PATH",
        multiple=True,
        help="The key or JSON path of the model's text. Known log shapes need none.",
    ),
    click.option("--format", type=click.Choice(FORMATS), help="The input's format, if its name misleads."),
    click.option(
        "--max-record-size",
        metavar="BYTES",
        type=click.IntRange(1),
        default=MAX_RECORD_SIZE,
        help="A larger record gives an error row.",
    ),
    click.option("-j", "--jobs", metavar="N", type=click.IntRange(1), help="Processes. Default: all cores."),
    click.option("-q", "--quiet", is_flag=True, help="No progress bar, and no summary of a clean run."),
)

tag_options = _group(
    _tags_option("-t", "--tags", help="The tags to read, such as think,answer. Any other is text."),
    _tags_option("--optional-open", help="Their opener may be missing: the prompt had it."),
    _tags_option("--stop", help="Their closer was the stop string, so it is missing."),
    _tags_option("--raw", help="Nothing inside them is a tag."),
    _tags_option("--json-body", help="They hold JSON."),
    click.option("--start-inside", metavar="TAG", help="Every text starts inside this tag."),
    click.option("--trim", is_flag=True, help="Strip the whitespace around each tag's content."),
    click.option("--ignore-case", is_flag=True, default=None, help="<THINK> matches think."),
    click.option("--skip-fences", is_flag=True, default=None, help="Tags in Markdown code fences are text."),
    click.option("--max-nesting-depth", metavar="N", type=int, help="Deeper tags are text. Default: 1."),
    click.option("--max-buffer-size", metavar="N", type=int, help="Most characters in one element."),
    click.option("--config", "config_file", type=_FILE, help="A TOML file with any option of SxmlConfig."),
)

dialect_options = _group(
    click.option(
        "--dialect", metavar="MODEL", help="Read reasoning and tool calls as this model writes them."
    ),
    click.option("--tools", "tools_file", type=_FILE, help="A JSON file of tools, in place of the records'."),
    click.option("--tools-field", metavar="PATH", help="Where a record has its tools."),
    click.option("--prompt", metavar="TEXT", help="The end of the rendered prompt, such as '<think>'."),
    click.option("--prompt-field", metavar="PATH", help="Where a record has its rendered prompt."),
)


def split_names(values: Iterable[str]) -> list[str]:
    return [name for value in values for part in value.split(",") if (name := part.strip())]


def take_config(options: dict[str, Any]) -> SxmlConfig | None:
    """Remove the tag options from a command's, and make their config. Flags win over the file."""
    path, trim = options.pop("config_file"), options.pop("trim")
    settings = _read_config(path) if path else {}
    settings |= {name: value for name in _CONFIG_FLAGS if (value := options.pop(name)) is not None}
    try:
        declared = settings.get("legal_tags") or []
        if not isinstance(declared, list):
            raise TypeError(f"legal_tags is a list, such as ['think', 'answer'], not {declared!r}")
        tags = [dict(tag) if isinstance(tag, dict) else {"name": tag} for tag in declared]
        for flag, change in _TAG_FLAGS.items():
            for name in split_names(options.pop(flag)):
                _declare(tags, name.strip("</>")).update(change)
        if tags and isinstance(inside := settings.get("start_inside"), str):
            _declare(tags, inside)
        if trim and not tags:
            raise ValueError("--trim applies to the tags that you name: add --tags")
        if tags:
            settings["legal_tags"] = [tag | {"trim": True} for tag in tags] if trim else tags
        return SxmlConfig(**settings) if settings else None
    except (TypeError, ValueError) as error:
        raise click.UsageError(harmless(f"{path}: {error}" if path else str(error))) from None


def _declare(tags: list[dict[str, Any]], name: str) -> dict[str, Any]:
    if not any(tag.get("name") == name for tag in tags):
        tags.append({"name": name})
    return next(tag for tag in tags if tag.get("name") == name)


def _read_config(path: str) -> dict[str, Any]:
    import tomllib
    from pkgutil import resolve_name

    try:
        with open(path, encoding="utf-8-sig") as file:
            settings = tomllib.loads(file.read())
        if isinstance(handlers := settings.get("tag_handlers"), dict):
            settings["tag_handlers"] = {tag: resolve_name(name) for tag, name in handlers.items()}
    except (ValueError, TypeError, ImportError, AttributeError) as error:
        raise click.UsageError(harmless(f"{path}: {error}")) from None
    return settings


def take_tools(options: dict[str, Any]) -> list[Any] | None:
    """The file is a list of tools, or a request that has one."""
    if (path := options.pop("tools_file")) is None:
        return None
    import json

    try:
        with open(path, encoding="utf-8-sig") as file:
            tools = json.load(file)
    except ValueError as error:
        raise click.UsageError(harmless(f"{path} is not JSON: {error}")) from None
    tools = tools.get("tools", [tools]) if isinstance(tools, dict) else tools
    if not isinstance(tools, list):
        raise click.UsageError(f"{path} should hold a JSON list of tool definitions")
    return tools
