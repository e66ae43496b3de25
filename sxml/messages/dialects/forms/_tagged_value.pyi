from typing import final

from sxml.messages.dialects._cursor import Taker

@final
class ValueWriter(Taker): ...
