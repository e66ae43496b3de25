"""Fill in a form from free text. Each field is checked as it arrives, and faults go back to the model."""

import argparse
import json
import sys
from datetime import date
from typing import Any

import httpx
from pydantic import BaseModel, Field
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text
from upstream import Upstream, command_line, without_key

from sxml import GenerationError, Partial, generate
from sxml.cli.terminal import harmless

REQUEST = "A table for four on 3 May 2030, by the window if possible. The name is Ada Lovelace."
console = Console(markup=False, emoji=False, highlight=False)


class Booking(BaseModel):
    name: str = Field(min_length=1)
    day: date
    guests: int = Field(ge=1, le=12)
    notes: str = ""


def form(partial: Partial[Booking]) -> Table:
    values = partial.value if isinstance(partial.value, dict) else {}
    faults = {str(error["loc"][0]) if error["loc"] else "reply": error["msg"] for error in partial.errors}
    table = Table("Field", "Value", "Fault")
    for name in Booking.model_json_schema()["properties"] | faults:
        value, fault = harmless(str(values.get(name, ""))), harmless(faults.get(name, ""))
        table.add_row(Text(harmless(name)), Text(value), Text(fault, "red"))
    return table


def fill(upstream: Upstream, request: str) -> Booking:
    # In the prompt, the schema works with any server. One that enforces schemas takes `response_format`.
    rules = f"Reply with one JSON object that follows this schema: {json.dumps(Booking.model_json_schema())}"
    messages = [{"role": "system", "content": rules}, {"role": "user", "content": request}]

    with httpx.Client() as client, Live(console=console, auto_refresh=False, transient=True) as live:

        def call(messages: list[Any]) -> Any:
            return client.stream(**upstream.request(messages))

        def show(partial: Partial[Booking]) -> None:
            live.update("" if partial.complete else form(partial), refresh=True)
            if partial.complete:
                console.print(form(partial))

        result = generate(call, messages, Booking, timeout=120, on_partial=show, throttle=0.05)
    console.print(f"Valid on attempt {len(result.attempts)}.", style="green")
    return result.object


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("request", nargs="?", default=REQUEST)
    with command_line(arguments, script="form") as (upstream, options):
        try:
            print(harmless(fill(upstream, options.request).model_dump_json()))
        except GenerationError as error:
            sys.exit(harmless(without_key(str(error))))
