"""Seeded inputs."""

import itertools
import random
import string

MARKUP = """## Steps

1. Install **the tool** with `pip`, as [the guide](https://example.com/guide) says.
2. Run it, and *wait*.

```python
print("hello")
```

| Name | Value |
|---|---|
| one | 1 |

> A quote, to ~~finish~~ end with.

"""
PLAIN = f"{'An ordinary sentence stands here, and says little. ' * 6}\n\n"
PATHOLOGICAL = ("[", "*a ", "> ", "- a\n", "`a``", "<p>", "a\n\n", "|a", "<think>", "![[a](", "\\", "\n", "👩‍👩‍👧")


def repeated(text, characters):
    return (text * (characters // len(text) + 1))[:characters]


def writer(chinese):
    """A function that gives so many words, drawn by Zipf's law from 30,000 invented ones."""
    dice = random.Random(1)
    letters, lengths = ([chr(0x4E00 + n) for n in range(3000)], (1, 3)) if chinese else (string.ascii_lowercase, (3, 9))
    words = ["".join(dice.choices(letters, k=dice.randint(*lengths))) for _ in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return lambda count: ("" if chinese else " ").join(dice.choices(words, cum_weights=weights, k=count))
