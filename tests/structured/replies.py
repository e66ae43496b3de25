"""A small model, and replies to it in each provider's format."""

from pydantic import BaseModel, Field

from tests.messages.wire import DONE, anthropic_events, chunk, sse


class Person(BaseModel):
    name: str
    age: int = Field(ge=0)


ADA = Person(name="Ada 🌦", age=36)
GOOD = '{"name": "Ada 🌦", "age": 36}'
BAD = '{"name": "Ada 🌦", "age": -1}'
ASK = [{"role": "user", "content": "Who?"}]


def chat(text, finish="stop"):
    return [chunk(content=text[at : at + 4]) for at in range(0, len(text), 4)] + [chunk(finish)]


def body(provider, text):
    """OpenAI's has the JSON as content; Anthropic's has prose, then the JSON as a call."""
    if provider == "openai":
        return sse(chat(text)) + DONE
    return sse(anthropic_events([("c1", "Person", list(text))]))
