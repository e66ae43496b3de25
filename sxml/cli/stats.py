"""`sxml stats`: how well a model kept to its format."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from sxml.batch.stats.counting import file_stats
from sxml.cli import options as shared
from sxml.cli.running import UNREADABLE_RECORDS, counted, input_files, running
from sxml.cli.settings import take_config, take_tools
from sxml.cli.terminal import harmless

_BAR_WIDTH = 24
_LENGTHS = ("p50", "p90", "p99", "max")

Report = dict[str, Any]


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@shared.input_options
@shared.tag_options
@shared.dialect_options
def stats(files: list[str], as_json: bool, quiet: bool, **options: Any) -> None:
    """Count the tags and format errors in a log.

    Without --tags, it finds the tags itself. It reads what `sxml parse` reads.
    """
    find_tags = not options["tags"] and not options["config_file"]
    config, tools = take_config(options), take_tools(options)
    with running(show_progress=not quiet) as bar:
        counts = file_stats(
            input_files(files), config, find_tags=find_tags, tools=tools, progress=bar, **options
        )
        if bar:
            bar.close()
        if as_json:
            import json

            click.echo(json.dumps(counts.to_dict(), indent=2))
        else:
            sections = _sections(counts.to_dict(), "part" if options["dialect"] else "tag")
            text = "\n\n".join("\n".join(map(_one_line, lines)) for lines in sections if lines)
            click.echo(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    for note in counts.notes:
        click.echo(harmless(note), err=True)
    if not counts.clean:
        sys.exit(UNREADABLE_RECORDS)


def _one_line(text: str) -> str:
    return harmless(text).replace("\n", "\\n").replace("\t", "\\t").rstrip()


def _sections(report: Report, heading: str) -> Iterator[list[str]]:
    yield _overview(report)
    if report["tags"]:
        yield _table(heading, report["tags"])
    for name, tag in report["tags"].items():
        if tag["length"]:
            yield [f"Length of {name}, in characters", *_histogram(tag["length"]["histogram"])]
    yield _errors("Format errors", report["errors"], "texts")
    yield _errors("Unreadable", report["unreadable"], "rows")
    yield [f"{one['reason']}: try {one['flag']}" for one in report["suggestions"]]


def _overview(report: Report) -> list[str]:
    share = report["broken"] / max(report["texts"], 1)
    untagged = f", {report['untagged']:,} without tags" if report["untagged"] else ""
    lines = [
        f"{counted(report['texts'], 'text')}, {report['broken']:,} with format errors ({share:.1%}){untagged}"
    ]
    labels = {
        "finish_reasons": "Finish reasons",
        "native": "Set apart by the provider",
        "other_tags": "Other tags",
    }
    for key, label in labels.items():
        if report[key]:
            counts = ", ".join(f"{name} ({count:,})" for name, count in report[key].items())
            lines.append(f"{label}: {counts}")
    return lines


def _table(heading: str, tags: Report) -> list[str]:
    counts = ("texts", "complete", "incomplete", "repeated")
    rows = [[heading, *counts, *_LENGTHS]]
    for name, tag in tags.items():
        lengths = [f"{tag['length'][key]:,}" if tag["length"] else "-" for key in _LENGTHS]
        rows.append([name, *(f"{tag[key]:,}" for key in counts), *lengths])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows]


def _histogram(bins: list[Report]) -> Iterator[str]:
    most = max(one["count"] for one in bins)
    for one in bins:
        bar = "#" * -(-one["count"] * _BAR_WIDTH // most)
        yield f"{one['from']:>9,} to {one['below'] - 1:<9,} {one['count']:>{len(f'{most:,}')},} {bar}"


def _errors(title: str, kinds: Report, unit: str) -> list[str]:
    lines = [title] if kinds else []
    for kind, found in kinds.items():
        lines.append(f"  {kind}: {counted(found[unit], unit[:-1])}")
        for example in found["examples"]:
            shown = example.get("excerpt") or example["message"]
            lines.append(f"    {example['file']}:{example['line']}: {shown}")
    return lines
