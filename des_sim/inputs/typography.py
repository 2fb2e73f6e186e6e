"""What web pages, word processors and East Asian keyboards put in place of plain characters."""

import re
import unicodedata

_SPACES = re.compile("[\f\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_FULL_WIDTH_OFFSET = 0xFEE0
_PLAIN_OF = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    "\N{MULTIPLICATION SIGN}": "*",
    **{chr(code + _FULL_WIDTH_OFFSET): chr(code) for code in range(ord("!"), ord("~") + 1)},
}
_LOOKALIKE = re.compile(f"[{''.join(_PLAIN_OF)}]")
# Where a value starts and ends, on a line that has no plain quote before it.
_SMART_QUOTED = re.compile(
    r"(?:^|(?<=[:=,\[{-]))([ \t]*+)[\u2018\u201c\u201e]([^\n\"'\\\u2018-\u201f]*+)"
    r"[\u2019\u201c\u201d](?=[ \t]*+(?:[:,\]}#]|$))"
)


def with_plain_spaces(text: str) -> str:
    """Make every kind of space the usual one, and drop the characters that cannot be seen."""
    return _INVISIBLE.sub("", _SPACES.sub(" ", text))


def with_plain_quotes(text: str) -> str:
    """Straighten the quotes around whole keys and values. Those within a text are part of it."""
    if text.isascii():
        return text
    return "\n".join(
        line if '"' in line or "'" in line else _SMART_QUOTED.sub(r'\1"\2"', line)
        for line in text.split("\n")
    )


def lookalike_fix(text: str) -> str:
    """Return advice about the first character that only looks like a plain one, if there is one."""
    if not (found := _LOOKALIKE.search(text)):
        return ""
    name = unicodedata.name(found[0]).lower()
    return f"Retype the {name} {found[0]} as {_PLAIN_OF[found[0]]!r}"
