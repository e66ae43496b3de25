from typing import final

@final
class Tokenizer: ...
