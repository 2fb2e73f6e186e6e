"""Damages a file at random: a few bytes, a word, a number or a line at a time."""

import contextlib
import re

import onnx

_MARKS = [*"[]{}():;,=-+*/#&!|<>'\"\\%@?~.$`\t\n\r \0", "", "<<: ", "---\n", "\\u", "//", "/*"]
_TYPOGRAPHY = [*"\u00a0\u00b2\u0663\u201c\u2013\u2028\u200b\ufeff\uff13\u0130\x85\x0c"]
_NUMBERS = [
    *("0", "-1", "1", "2", "3", "0.5", "-0", "007", "1_0", "1,000", "0x10", "1e9", "1e99", "1e-99"),
    *("1e999", "nan", "inf", "65536", "2147483648", "4294967295", str(2**63), str(2**64)),
    *("9" * 30, "9" * 400, "9" * 5000),
]
_VALUES = ["", "null", "[]", "{}", "[[]]", "true", '""', "~nobody/x", '"\\0"', ".", "x" * 300]
_WORD = re.compile(rb"[A-Za-z_][\w.]*")
_NUMBER = re.compile(rb"[0-9][0-9a-fx.]*")
_VALUE = re.compile(rb"(?<=[:=,] )(?:\[[^\]\n]*\]|\{[^}\n]*\}|[^,}\]\n]+)")


def mutated(data, random):
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        data = random.choice(_EDITS)(data, random)
    return data


def _splice(data, random, inserted):
    at = random.randint(0, len(data))
    return data[:at] + inserted + data[at + random.choice([0, 0, 1, 1, 3, 12]) :]


def _replace(pattern, data, random, choices):
    found = list(pattern.finditer(data))
    if not found:
        return data
    match, new = random.choice(found), random.choice(choices)
    return (
        data[: match.start()]
        + (new if isinstance(new, bytes) else new.encode())
        + data[match.end() :]
    )


def _mark(data, random):
    return _splice(data, random, random.choice(_MARKS + _TYPOGRAPHY).encode())


def _noise(data, random):
    return _splice(data, random, random.randbytes(random.randint(1, 3)))


def _byte(data, random):
    """This keeps the lengths in a binary file true."""
    at = random.randrange(len(data) or 1)
    return data[:at] + bytes([random.choice([0, 1, 127, random.randrange(256)])]) + data[at + 1 :]


def _number(data, random):
    return _replace(_NUMBER, data, random, _NUMBERS)


def _word(data, random):
    return _replace(_WORD, data, random, [b"", *_WORD.findall(data)])


def _value(data, random):
    return _replace(_VALUE, data, random, _VALUES + _NUMBERS[:4] + _VALUE.findall(data)[:8])


def _line(data, random):
    """Drop one, move it, or have it twice."""
    lines = data.split(b"\n")
    line = lines.pop(random.randrange(len(lines)))
    for _ in range(random.randrange(3)):
        lines.insert(random.randint(0, len(lines)), line)
    return b"\n".join(lines)


def _cut(data, random):
    return data[: random.randint(0, len(data))]


_EDITS = [*[_mark, _number, _value] * 3, *[_byte, _word, _line] * 2, _noise, _cut]


_SIZES = [0, -1, -2, 1, 2, 3, 7, 2**16, 2**31, 2**62, -(2**63)]


def mutated_model(data, random):
    """Keep an ONNX file well formed, and damage what it says."""
    model = onnx.ModelProto.FromString(data)
    for _ in range(random.choice([1, 1, 2])):
        with contextlib.suppress(IndexError):  # There was nothing to choose from.
            random.choice(_MODEL_EDITS)(model, random.choice(model.graph.node), random)
    return model.SerializeToString()


def _change_list(values, choices, random):
    at = random.randint(0, len(values))
    values[at : at + random.randrange(2)] = random.choices(choices, k=random.randrange(2))


def _attribute(model, node, random):
    others = [each for other in model.graph.node for each in other.attribute]
    if random.random() < 0.3:
        node.attribute.append(random.choice(others))
    attribute = random.choice(node.attribute)
    attribute.i = random.choice(_SIZES)
    _change_list(attribute.ints, _SIZES, random)
    if random.random() < 0.2:
        attribute.type = random.randrange(9)


def _edge(model, node, random):
    names = ["", *(name for each in model.graph.node for name in (*each.input, *each.output))]
    _change_list(random.choice([node.input, node.input, node.output]), names, random)


def _operator(model, node, random):
    node.op_type = random.choice(sorted({each.name for each in onnx.defs.get_all_schemas()}))


def _input(model, node, random):
    tensor = random.choice(model.graph.input).type.tensor_type
    sizes = [axis.dim_value for axis in tensor.shape.dim]
    _change_list(sizes, _SIZES, random)
    del tensor.shape.dim[:]
    for size in sizes:
        tensor.shape.dim.add(dim_value=size)


def _constant(model, node, random):
    tensor = random.choice(model.graph.initializer)
    if random.random() < 0.2:
        tensor.data_type = random.randrange(30)
    elif tensor.data_type == tensor.INT64 and len(tensor.raw_data) >= 8:
        at = 8 * random.randrange(len(tensor.raw_data) // 8)
        size = random.choice(_SIZES).to_bytes(8, "little", signed=True)
        tensor.raw_data = tensor.raw_data[:at] + size + tensor.raw_data[at + 8 :]
    else:
        _change_list(tensor.dims, _SIZES, random)


def _opset(model, node, random):
    random.choice(model.opset_import).version = random.choice([*range(25), *_SIZES])


_MODEL_EDITS = [*[_attribute, _edge, _operator, _input, _constant] * 3, _opset]
