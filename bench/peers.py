"""What the tag parser is timed against."""

import re
from xml.parsers import expat
from xml.sax.saxutils import escape


def ignore(value):
    pass


def expat_reader(streams):
    """expat needs well-formed XML, so it gets the tokens escaped beforehand, and finds no tag in them."""
    escaped = [[escape(re.sub("[\0-\x08\x0b-\x1f]", " ", token)) for token in tokens] for tokens in streams]

    def run():
        for tokens in escaped:
            parser = expat.ParserCreate()
            parser.CharacterDataHandler = ignore
            parser.Parse("<r>")
            for token in tokens:
                parser.Parse(token)
            parser.Parse("</r>", True)

    return run


def regex_split(names):
    return re.compile(f"(</?(?:{'|'.join(names)})>)").split


def regex_findall(names):
    return re.compile(rf"<({'|'.join(names)})>(.*?)</\1>", re.DOTALL).findall
