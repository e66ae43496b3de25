"""The `sxml` command. Each subcommand is imported only when it is asked for, to keep start-up short."""

from importlib import import_module

import click

_COMMANDS = {
    "parse": "sxml.cli.parse:parse",
    "stats": "sxml.cli.stats:stats",
    "watch": "sxml.cli.watch.command:watch",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, name = _COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(module), name)
        return command


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from importlib.metadata import PackageNotFoundError, version

        try:
            click.echo(f"sxml, version {version('sxml-stream')}")
        except PackageNotFoundError:
            click.echo("sxml, run from a checkout that is not installed")
        ctx.exit()


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version.",
)
def main() -> None:
    """Parse the tags, JSON and tool calls in language model output."""
