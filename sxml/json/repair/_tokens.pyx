"""Splits sloppy JSON into tokens. Each look ahead stops at the next quote, so time is linear."""


cdef Py_ssize_t skip_filler(const Chars *chars, Py_ssize_t index) noexcept:
    while True:
        index = skip_blanks(chars, index)
        if not starts_comment(chars, index):
            return index
        if at(chars, index + 1) == "*":
            index += 2
            while index < chars.length and not (at(chars, index) == "*" and at(chars, index + 1) == "/"):
                index += 1
            index = min(index + 2, chars.length)
        else:
            while index < chars.length and at(chars, index) not in "\n\r":
                index += 1


cdef inline bint starts_comment(const Chars *chars, Py_ssize_t index) noexcept:
    cdef Py_UCS4 char = at(chars, index)
    if char == "#":
        return is_blank(at(chars, index + 1)) or index + 1 == chars.length
    if char == "/" and at(chars, index + 1) == "/":
        return not (at(chars, index - 1) == ":" and "a" <= at(chars, index - 2) <= "z")  # http://
    return char == "/" and at(chars, index + 1) == "*"


cdef void read_token(const Chars *chars, Py_ssize_t index, Token *token) noexcept:
    index = skip_filler(chars, index)
    token.start, token.end, token.first = index, index + 1, at(chars, index)
    token.is_open = False
    if index >= chars.length:
        token.kind, token.end = END, index
    elif token.first in "{}[](),:":
        token.kind = MARK
    elif is_quote(token.first):
        token.kind = STRING
        scan_string(chars, token)
    elif is_fence(chars, index) and not is_quoted(chars, index, index + 3):
        token.kind, token.end = FENCE, index
    else:
        token.kind, token.end = WORD, word_end(chars, index)


cdef Py_ssize_t word_end(const Chars *chars, Py_ssize_t start) noexcept:
    cdef Py_ssize_t following, index = start + 1
    cdef Py_UCS4 char
    if is_letter(at(chars, start)) and not starts_constant(chars, start):
        while True:  # bare words run on over spaces, as in {home town: New York}
            following = index
            while at(chars, following) == " ":
                following += 1
            if not is_word(at(chars, following)) and not (following == index and at(chars, index) in "'.-"):
                break
            index = following + 1
    while index < chars.length:
        char = at(chars, index)
        if is_blank(char) or char in '{}[](),:"`' or (char == "/" and at(chars, index + 1) in "/*"):
            break
        if is_quote(char) and not is_word(at(chars, index - 1)):
            break
        index += 1
    return index


cdef bint starts_constant(const Chars *chars, Py_ssize_t start) noexcept:
    """Whether the first word is one of these, in any case."""
    cdef const unsigned char *words = b"true false null none nan inf infinity "
    cdef Py_ssize_t length
    while words[0]:
        length = 0
        while words[length] != c" " and (<unsigned int>at(chars, start + length) | 0x20) == words[length]:
            length += 1
        if words[length] == c" " and not is_word(at(chars, start + length)):
            return True
        while words[length] != c" ":
            length += 1
        words += length + 1
    return False


cdef void scan_string(const Chars *chars, Token *token) noexcept:
    cdef Py_UCS4 char, closer = "”" if token.first == "“" else "’" if token.first == "‘" else token.first
    cdef Py_ssize_t following, index = token.start
    token.quotes = 3 if closer in "\"'" and is_tripled(chars, index) else 1
    token.has_backslash = token.has_inner_quote = token.has_member = False
    index += token.quotes
    while index < chars.length:
        char = char_at(chars, index)
        following = index + 1
        if char == "\\":
            token.has_backslash = True
            following += 1
        elif char == closer and token.quotes == 3:
            if is_tripled(chars, index) and at(chars, index + 3) != closer:
                token.end = index + 3
                return
        elif char == closer:
            if closer == '"':
                following = past_inner_quote(chars, index)
            elif closer == "”" or not is_apostrophe(chars, index):
                following = past_quoted_words(chars, index) if closer == "'" else 0
            if not following:
                token.end = index + 1
                return
            token.has_inner_quote = True
            if closer == '"':
                token.has_member |= ends_member(chars, index + 1) or ends_member(chars, following)
                token.has_member |= following > index + 1 and opens_item(chars, following - 1)
        index = following
    token.is_open, token.end = True, chars.length


cdef inline bint is_tripled(const Chars *chars, Py_ssize_t index) noexcept:
    return at(chars, index + 1) == at(chars, index) and at(chars, index + 2) == at(chars, index)


cdef Py_ssize_t past_inner_quote(const Chars *chars, Py_ssize_t index) noexcept:
    """Where a string goes on, if this double quote means inches or has a partner on its line. Otherwise 0."""
    cdef Py_UCS4 char = at(chars, index + 1)
    cdef Py_ssize_t end = index + 1
    if char in ",:]}" or end == chars.length:
        return 0
    if "0" <= at(chars, index - 1) <= "9" and means_inches(chars, index):
        return end
    if is_blank(char) or char == '"' or starts_comment(chars, end):
        return 0
    if char == ")" and closes_tuple(chars, end):
        return 0
    while is_word(at(chars, end)):
        end += 1
    if end > index + 1 and at(chars, skip_blanks(chars, end)) == ":":  # the next key, with no comma
        return 0
    while end < chars.length and at(chars, end) not in '"\\\n':
        end += 1
    if end == chars.length:
        return end
    return end + 1 if at(chars, end) == '"' else 0


cdef bint closes_tuple(const Chars *chars, Py_ssize_t index) noexcept:
    while at(chars, index) == ")":
        index = skip_blanks(chars, index + 1)
    return index == chars.length or at(chars, index) in ",]}" or starts_comment(chars, index)


cdef bint means_inches(const Chars *chars, Py_ssize_t index) noexcept:
    cdef Py_ssize_t end = index + 1
    if at(chars, end) == '"':
        return at(chars, skip_blanks(chars, end + 1)) in ",]}"
    while at(chars, end) == " ":
        end += 1
    if end == index + 1 or not is_letter(at(chars, end)):
        return False
    while is_word(at(chars, end)) or at(chars, end) in "$@. -":
        end += 1
    return at(chars, end) != ":"


cdef bint ends_member(const Chars *chars, Py_ssize_t index) noexcept:
    index = skip_blanks(chars, index)
    if at(chars, index) in ",，;":
        return at(chars, skip_blanks(chars, index + 1)) == '"'
    return at(chars, index) == ":"


cdef bint opens_item(const Chars *chars, Py_ssize_t quote) noexcept:
    cdef Py_ssize_t index = quote - 1
    while is_blank(at(chars, index)):
        index -= 1
    return at(chars, index) in ",:{[" and is_word(at(chars, quote + 1))


cdef bint is_apostrophe(const Chars *chars, Py_ssize_t index) noexcept:
    cdef Py_ssize_t end = index + 1
    while is_letter(at(chars, end)):
        end += 1
    return end > index + 1 and is_word(at(chars, index - 1)) and at(chars, skip_blanks(chars, end)) != ":"


cdef Py_ssize_t past_quoted_words(const Chars *chars, Py_ssize_t index) noexcept:
    """Where a string goes on after 'words in single quotes', or 0."""
    cdef Py_ssize_t end = index + 1
    if at(chars, index - 1) != " " or not is_word(at(chars, end)):
        return 0
    while is_word(at(chars, end)) or at(chars, end) == " ":
        end += 1
    return end + 1 if at(chars, end) == "'" and at(chars, skip_blanks(chars, end + 1)) not in ",:]}" else 0
