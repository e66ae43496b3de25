"""Random JSON values, and what it means for one to be the start of another."""

import math
import struct

ALPHABETS = ["abc xyz", "ab\"\\/\n\t\x00\x7f'{}[],:`#", "aé\xa0ÿ", "a上海é", "a🦔上\U0010ffff"]


def random_string(rng):
    return "".join(rng.choices(rng.choice(ALPHABETS), k=rng.choice([0, 1, 2, 5, 12, 90])))


def random_float(rng):
    if rng.random() < 0.6:
        return round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 9), rng.randint(0, 12))
    number = struct.unpack("d", rng.randbytes(8))[0]
    return number if math.isfinite(number) else -0.0


def random_value(rng, depth=3):
    match rng.randrange(7 if depth else 5):
        case 0:
            return rng.choice([True, False, None])
        case 1:
            return rng.choice([-1, 1]) * rng.getrandbits(rng.choice([1, 8, 59, 64, 130]))
        case 2:
            return random_float(rng)
        case 3 | 4:
            return random_string(rng)
    return random_container(rng, depth - 1)


def random_container(rng, depth=3):
    items = [random_value(rng, depth) for _ in range(rng.randint(0, 5))]
    if rng.random() < 0.5:
        return items
    return {rng.choice(["a", "b", random_string(rng)]): item for item in items}


def is_prefix(part, whole):
    if type(part) is not type(whole):
        return False
    if isinstance(part, str):
        return whole.startswith(part)
    if isinstance(part, dict):
        keys_agree = list(part) == list(whole)[: len(part)]
        return keys_agree and is_prefix(list(part.values()), list(whole.values()))
    if isinstance(part, list) and part:
        last = len(part) - 1
        return last < len(whole) and part[:last] == whole[:last] and is_prefix(part[last], whole[last])
    return part in ([], whole)
