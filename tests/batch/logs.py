"""Small logs, and short ways to read them."""

import json

from sxml import SxmlConfig
from sxml.batch import read_rows

CONFIG = SxmlConfig(["think", "answer"])


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def numbered(count):
    """Texts of many lengths, with what JSON and CSV have to escape."""
    filler = 'say "é", \\ 日本 [{;\n'
    return [{"id": n, "out": f"<think>{filler * (n % 23)}</think><answer>{n}</answer>"} for n in range(count)]


def chat(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


def extracted(files, config=CONFIG, **options):
    return list(read_rows(files, config, extract=True, **options))


def outcomes(rows):
    """For each row, its line and its answers, or the kind of its first error."""
    return [(row["line"], row["errors"][0]["kind"] if row["errors"] else row["answer"]) for row in rows]
