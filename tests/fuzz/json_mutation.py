"""Changes one value of a JSON document, which changes of bytes would seldom leave JSON."""

import copy
import json
import math

_VALUES = (
    *(None, True, False, 0, 1, 2, 3, -1, 0.5, 2.0, 2**31, 2**40, 2**63, 10**400, 1e308),
    *(math.inf, math.nan, "", "auto", "..", "a\0b", "\ud800", "x" * 300, [], {}, [[]]),
)


def _places(container):
    for key in container if isinstance(container, dict) else range(len(container)):
        yield container, key
        if isinstance(container[key], dict | list):
            yield from _places(container[key])


def mutated(text, words, random):
    """None if `text` is not JSON. `words` are keys and values that the reader knows."""
    try:
        holder = [json.loads(text)]
        places = list(_places(holder))
    except (ValueError, RecursionError):
        return None
    container, key = random.choice(places)
    old = container[key]
    other, other_key = random.choice(places)
    new = copy.deepcopy(
        random.choice([random.choice(_VALUES), random.choice(words), other[other_key]])
    )
    kind = random.randrange(8)
    if kind == 0 and container is not holder:
        del container[key]
    elif kind == 1 and isinstance(container, dict):
        container[random.choice(words)] = container.pop(key) if random.randrange(2) else new
    elif kind == 2 and isinstance(old, list):
        old.append(copy.deepcopy(old[-1]) if old and random.randrange(2) else new)
    elif kind < 5 and type(old) is int:
        container[key] = old + random.choice((-2, -1, 1, 2, old))
    else:
        container[key] = new
    return json.dumps(holder[0]).encode()
