from hypothesis import strategies as st

WRAPPERS = ["<p>", "</p>", "<P>", "</p>\n\n<p>", "<p>\n", "\n</p>"]
SPACE = ["\n", "\n\n", "\r\n", "\r\n\r\n", " ", "  ", "    ", "\t", "\u00a0"]
MARKUP = ["```", "````", "~~~", "\n```py\n", "\n```\n", "`", "``", "- ", "\n- ", "1. ", "> ", "# ", "<b>", '<p id="a">']
WORDS = ["one", "two words", "Done.", "你好。", "a<b", "😀"]
REASONING = ["<think>", "</think>", "<THINKING>", "</reasoning>"]


def soup(*kinds):
    return st.lists(st.sampled_from([piece for kind in kinds for piece in kind]), max_size=24).map("".join)


unwrapped_soup = soup(SPACE, MARKUP, WORDS)
wrapped_soup = soup(WRAPPERS, SPACE, MARKUP, WORDS)
model_soup = soup(WRAPPERS, SPACE, MARKUP, WORDS, REASONING, ["NO_REPLY", "\x00", "\ud83d", "\u200b"])

# Each of these is exactly one block, and none continues the one before it.
BLOCKS = [
    "Plain words.",
    "Two\nlines, 你好。",
    "# A heading",
    "Use the <p> tag",
    "Write `<p>` and `</p>`, or `<think>`",
    "Like <p>this</p>",
    "Steps:\n- one\n\n- two\n\n  more of two",
    "Run:\n1. this\n\n   ```sh\n   a\n\n   b\n   ```",
    "```html\n<p>a</p>\n\n<p>\n<think>\n```",
    "~~~\n```\n\n</p>\n~~~",
    "````md\n```\n\n```\n````",
    "> ```html\n> <p>a</p>\n> ```",
    "| a | b |\n|---|---|\n| 1 | 2 |",
]


@st.composite
def documents(draw, all_wrapped=False):
    """A reply, and the blocks that it is made of."""
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    blocks = [block.replace("\n", newline) for block in draw(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=6))]
    return (newline * 2).join(
        f"<p>{block}</p>" if all_wrapped or draw(st.booleans()) else block for block in blocks
    ), blocks
