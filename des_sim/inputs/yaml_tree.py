"""Parses YAML, and so JSON, into located nodes.

The tree is built from the parser's stream of events, so a limit stops the reading at the line
that passes it, and an alias is counted without being expanded.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError

from des_sim.inputs import limits
from des_sim.inputs.errors import InputError, Location, quoted, shortened
from des_sim.inputs.nodes import (
    ListNode,
    MapNode,
    Node,
    ScalarNode,
    too_many_entries,
    too_many_keys,
)
from des_sim.inputs.text import read_text
from des_sim.inputs.typography import lookalike_fix, with_plain_quotes, with_plain_spaces

_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_MERGE_KEY = "<<"
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map|merge)")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_INDENT_OF_NOTHING = re.compile(r"^[ \t]+(?=#|$)", re.MULTILINE)
_JSON_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_C_COMMENT = re.compile(r"\s*/[/*]")
_RATIO_IN_BRACES = re.compile(r"([{,]\s*sparsity: +)([0-9]+:[0-9]+)(?=\s*[,}])")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},0[0-9]{2}")
_TITLE = re.compile(r"(?:[ \t]*+(?:#.*)?\n)*+(\w[^:\n\uff1a]*+)\n")
_NOT_SYNTAX = re.compile(r"(?:^|\s)#.*|(?:name|description): [^,}\n]*")


def read_yaml(path: Path) -> Node:
    """Return the one document in a file."""
    node = parse_yaml(read_text(path), str(path))
    if isinstance(node, ScalarNode) and node.text is None:
        raise InputError(
            "the file is empty",
            fix="Start from a preset: 'des-sim show NAME' prints one",
            location=Location(str(path), 1),
        )
    return node


def parse_yaml(text: str, source: str, *, numbered: bool = True) -> Node:
    """Return the one document in `text`. A flag's value has no line numbers: `numbered=False`."""
    builder, text = _TreeBuilder(source, numbered), with_plain_spaces(text)
    if forbidden := _FORBIDDEN.search(text):
        raise InputError(
            f"holds the control character {quoted(forbidden[0])}",
            fix="Remove it, or check that this is a YAML file",
            location=builder.location(text.count("\n", 0, forbidden.start())),
        )
    if (straightened := with_plain_quotes(text)) != text:
        # If that is no YAML, the quotes were within a text.
        with contextlib.suppress(MarkedYAMLError):
            parsed = YAML(typ="safe").parse(_tidied(straightened))
            return _TreeBuilder(source, numbered).document(parsed)
    text = _tidied(text)
    try:
        return builder.document(YAML(typ="safe").parse(text))
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, builder) from None


def _tidied(text: str) -> str:
    """Mend what the parser would refuse although its meaning is plain."""
    text = _RATIO_IN_BRACES.sub(r'\1"\2"', text)  # Valid YAML, but not to the C parser.
    if "\t" in text:
        text = _INDENT_OF_NOTHING.sub(lambda indent: indent[0].expandtabs(), text)
    if text.lstrip().startswith("{"):
        # JSON escapes a character beyond U+FFFF as a pair, which YAML does not know.
        text = _JSON_ESCAPE.sub(
            lambda escape: escape[0] if escape[0] == "\\\\" else json.loads(f'"{escape[0]}"'), text
        )
    return text


def _syntax_error(error: MarkedYAMLError, text: str, builder: "_TreeBuilder") -> InputError:
    lines = text.rstrip("\n").split("\n")
    line_index = min(error.problem_mark.line, len(lines) - 1)
    line = lines[line_index]
    cause = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line < line_index:
        cause += f" {error.context} that began on line {error.context_mark.line + 1}"
    if "\t" in line[: len(line) - len(line.lstrip(" \t-"))]:
        cause, fix = "a tab is used for indentation", "Indent with spaces"
    elif line.lstrip().startswith("```"):
        cause, fix = "a Markdown code fence was copied with the text", "Remove the ``` lines"
    elif comments := [at for at in range(line_index + 1) if _C_COMMENT.match(lines[at])]:
        line_index, fix = comments[0], "Start comments with #, not // or /*"
    elif title := _TITLE.match(text):
        line_index = text.count("\n", 0, title.start(1))
        cause, fix = f"{quoted(title[1])} is no key and value", "Start a title with #"
    elif retyped := lookalike_fix(_NOT_SYNTAX.sub("", "\n".join(lines[: line_index + 1][-3:]))):
        fix = f"{retyped}, here or just above"
    elif "unexpected ':'" in str(error.problem):
        fix = "Put a space after a key's colon, and quotes around text that has one"
    else:
        fix = "Check the indentation, brackets, commas and quotes"
    return InputError(cause, fix=fix, location=builder.location(line_index))


class _Anchored(NamedTuple):
    node: Node
    values: int


class _TreeBuilder:
    def __init__(self, source: str, numbered: bool) -> None:
        self._source = source
        self._numbered = numbered
        self._last_location = Location(source)
        self._anchors: dict[str, _Anchored] = {}
        self._aliases = 0
        self._values = 0

    def location(self, line_index: int) -> Location:
        if self._numbered and self._last_location.line != line_index + 1:
            self._last_location = Location(self._source, line_index + 1)
        return self._last_location

    def document(self, stream: Iterator[Any]) -> Node:
        root: Node | None = None
        for event in stream:
            if not isinstance(event, events.NodeEvent):
                continue
            node = self._node(event, stream, depth=0)
            if isinstance(node, ScalarNode) and node.text is None:
                continue  # A stray `---`.
            if root is not None:
                raise InputError(
                    "a second YAML document begins here",
                    fix="Remove the '---' before it, or give it a file of its own",
                    location=node.location,
                )
            root = node
        return root or ScalarNode(None, self.location(0))

    def _node(
        self, event: Any, stream: Iterator[Any], depth: int, key: ScalarNode | None = None
    ) -> Node:
        # A value is placed at its key: that is the line to edit, also for a block that follows.
        location = key.location if key else self.location(event.start_mark.line)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, location)
        if event.ctag is not None and not _STANDARD_TAG.fullmatch(str(event.ctag)):
            cause = f"the tag {quoted(str(event.ctag))} is not supported"
            raise InputError(cause, fix="Write a plain value", location=location)
        values_before = self._values
        self._count(1, location)
        node: Node
        if isinstance(event, events.ScalarEvent):
            node = self._scalar(event, location)
        elif depth >= limits.MAX_NESTING:
            cause = f"nested deeper than the limit of {limits.MAX_NESTING} levels"
            raise InputError(cause, fix="Check the brackets and indentation", location=location)
        elif isinstance(event, events.SequenceStartEvent):
            node = ListNode(self._items(stream, depth + 1, key), location)
        else:
            node = MapNode(self._entries(stream, depth + 1), location)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(node, self._values - values_before)
        return node

    def _scalar(self, event: Any, location: Location) -> ScalarNode:
        if len(event.value) > limits.MAX_SCALAR_CHARACTERS:
            raise InputError(
                f"a value is longer than the limit of {limits.MAX_SCALAR_CHARACTERS:,} characters",
                fix="Check that this is a YAML file, and that its quotes are closed",
                location=location,
            )
        is_null = not event.style and event.value in _NULLS
        return ScalarNode(None if is_null else event.value, location)

    def _items(self, stream: Iterator[Any], depth: int, key: ScalarNode | None) -> list[Node]:
        items: list[Node] = []
        while not isinstance(event := next(stream), events.SequenceEndEvent):
            if len(items) == limits.MAX_ENTRIES:
                name = key.text if key and key.text else ""
                raise too_many_entries(name, self.location(event.start_mark.line))
            items.append(self._node(event, stream, depth))
            if len(items) > 1:
                _refuse_split_number(items[-2], items[-1], key)
        return items

    def _entries(self, stream: Iterator[Any], depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        while not isinstance(event := next(stream), events.MappingEndEvent):
            key = self._node(event, stream, depth)
            if not isinstance(key, ScalarNode) or key.text is None:
                cause = "a key must be a name"
                raise InputError(cause, fix="Write key: value", location=key.location)
            if key.text in entries:
                first = entries[key.text].location
                raise InputError(
                    "duplicate key" + (f", first given on line {first.line}" if first.line else ""),
                    field=shortened(key.text),
                    fix="Keep only one",
                    location=key.location,
                )
            if len(entries) == limits.MAX_KEYS:
                raise too_many_keys(key.location)
            entries[key.text] = self._node(next(stream), stream, depth, key)
        return _merged(entries) if _MERGE_KEY in entries else entries

    def _alias(self, name: str, location: Location) -> Node:
        if name not in self._anchors:
            raise InputError(
                f"the alias {quoted('*' + name)} has no finished anchor before it",
                fix="Define the anchor earlier, and not around the alias itself",
                location=location,
            )
        self._aliases += 1
        if self._aliases > limits.MAX_ALIASES:
            cause = f"more than the limit of {limits.MAX_ALIASES:,} aliases"
            raise InputError(cause, fix="Repeat equal layers with count", location=location)
        node, values = self._anchors[name]
        self._count(values, location)
        return node

    def _count(self, values: int, location: Location) -> None:
        self._values += values
        if self._values > limits.MAX_VALUES:
            raise InputError(
                f"more than the limit of {limits.MAX_VALUES:,} values, with aliases expanded",
                fix="Repeat equal layers with count, or split the file",
                location=location,
            )


def _refuse_split_number(first: Node, second: Node, key: ScalarNode | None) -> None:
    """[3, 1,024] would otherwise pass for three numbers."""
    if not (isinstance(first, ScalarNode) and isinstance(second, ScalarNode)):
        return
    if first.location == second.location and _THOUSANDS.fullmatch(f"{first.text},{second.text}"):
        raise InputError(
            f"'{first.text},{second.text}' looks like a number with a comma in it",
            field=shortened(key.text or "") if key else "",
            fix="Commas part the values, so write 1024, not 1,024",
            location=second.location,
        )


def _merged(entries: dict[str, Node]) -> dict[str, Node]:
    """Resolve `<<`: a mapping's own keys win, then those of the earlier source."""
    sources = entries.pop(_MERGE_KEY)
    inherited: dict[str, Node] = {}
    for source in sources.items if isinstance(sources, ListNode) else [sources]:
        if not isinstance(source, MapNode):
            raise InputError(
                "only mappings can be merged",
                field=_MERGE_KEY,
                fix="Write <<: *anchor, where the anchor is on a mapping",
                location=sources.location,
            )
        inherited = source.entries | inherited
    return inherited | entries
