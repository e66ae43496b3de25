"""The options of the tag parser: `tag` and `settings` check them, and `grammar` compiles them."""

from sxml.config.settings import SxmlConfig, parse
from sxml.config.tag import Tag

__all__ = ["SxmlConfig", "Tag", "parse"]
