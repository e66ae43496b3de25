"""JSON as it streams: live values, path subscriptions, and repair of finished texts."""

from sxml.json._parser import JsonParser
from sxml.json.paths import JsonPath, format_path
from sxml.json.repair import parse_json

__all__ = ["JsonParser", "JsonPath", "format_path", "parse_json"]
