"""Whose turn an item of a conversation is, under the spellings that logs use."""

from typing import Literal

from sxml.base.finish_reasons import plain_word

Speaker = Literal["model", "calls", "other", "unknown"]

_SPELLINGS: dict[Speaker, str] = {
    "model": "assistant gpt model ai bot chatbot agent chatgpt bard llm",
    "calls": "functioncall functioncalls toolcall toolcalls",  # the model's turns that hold only calls
    "other": "user human prompter system developer tool tools function observation ipython environment "
    "toolresult toolresults toolresponse tooloutput functionresult functionresponse",
}
_SPEAKERS = {word: speaker for speaker, words in _SPELLINGS.items() for word in words.split()}
_ROLE_KEYS = ("role", "from")
# These keys have other uses too, so they count only if their value is a known role.
_LOOSE_KEYS = ("speaker", "author", "sender", "source", "type")
_KINDS: dict[object, Speaker] = {"response": "model", "request": "other"}  # Pydantic AI


def role_of(turn: object) -> tuple[str, str] | None:
    """The key that names the turn's speaker, and the name."""
    if not isinstance(turn, dict):
        return None
    for key in _ROLE_KEYS:
        if (role := turn.get(key)) and isinstance(role, str):
            return key, role
    for key in _LOOSE_KEYS:
        role = turn.get(key)
        role = role.get("role") if isinstance(role, dict) else role
        if isinstance(role, str) and _speaker(role) in ("model", "other"):
            return key, role
    if turn.get("type") == "constructor" and isinstance(name := turn.get("id"), list) and name:  # LangChain
        return "id", str(name[-1])
    if isinstance(kind := turn.get("kind"), str) and kind in _KINDS and isinstance(turn.get("parts"), list):
        return "kind", kind
    return None


def speaker_of(turn: object) -> Speaker | None:
    """Who speaks in this turn, or None if the value is not a turn."""
    if (role := role_of(turn)) is None:
        return None
    return _KINDS[role[1]] if role[0] == "kind" else _speaker(role[1])


def is_turn(value: object) -> bool:
    return role_of(value) is not None


def is_prompt(value: object) -> bool:
    return speaker_of(value) == "other"


def is_earlier_turn(items: object, index: object) -> bool:
    """Whether the model spoke again after another's turn, so that the finish reason is not this turn's."""
    if not isinstance(items, list) or not isinstance(index, int) or index + 1 >= len(items):
        return False
    later = (speaker_of(items[at]) == "model" for at in range(index + 1, len(items)))
    return is_turn(items[index]) and not next(later) and any(later)


def _speaker(role: str) -> Speaker:
    """Ignores letter case, separators and class suffixes, as in `toolResult` and `AIMessageChunk`."""
    if role not in _SPEAKERS:
        role = plain_word(role.strip()).removesuffix("chunk").removesuffix("message")
    return _SPEAKERS.get(role, "unknown")
