"""Helpers of Event: its read-only dict of attributes, and `==` for very deep values."""

from typing import Any, NoReturn


class Attrs(dict[str, str]):
    """A dict that cannot be changed."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("an event's attrs cannot be changed; dict(event.attrs) is a copy that can")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Attrs, (dict(self),)


def deeply_equal(left: Any, right: Any) -> bool:
    """Compare without recursion, and allow for cycles in a handler's data."""
    waiting = [(left, right)]
    seen: set[tuple[int, int]] = set()
    while waiting:
        left, right = waiting.pop()
        if left is right or (id(left), id(right)) in seen:
            continue
        if type(left) is dict and type(right) is dict:
            if left.keys() != right.keys():
                return False
            waiting.extend([(value, right[key]) for key, value in left.items()])
        elif type(left) is list and type(right) is list:
            if len(left) != len(right):
                return False
            waiting.extend(zip(left, right, strict=True))
        elif left != right:
            return False
        else:
            continue
        seen.add((id(left), id(right)))
    return True
