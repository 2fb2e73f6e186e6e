"""The keys of a config.json, read with their lines. Those that are not asked for are ignored."""

from typing import TypeVar

from des_sim.inputs import schema
from des_sim.inputs.errors import InputError
from des_sim.inputs.nodes import ListNode, MapNode, Node, ScalarNode, items_of, locate
from des_sim.workload.ops import Activation
from des_sim.workload.sizes import MAX_DIMENSION

T = TypeVar("T")

_ACTIVATIONS = {
    **{each.value: each for each in Activation},
    **dict.fromkeys(
        ("gelu_new", "gelu_fast", "gelu_python", "gelu_pytorch_tanh", "gelu_accurate", "gelu_10"),
        Activation.GELU,
    ),
    "quick_gelu": Activation.SILU,
    "swish": Activation.SILU,
    "relu2": Activation.RELU,
}


class Settings:
    def __init__(self, root: MapNode) -> None:
        self.root = root

    def has(self, key: str) -> bool:
        return self.root.get(key) is not None

    def size(self, *keys: str, default: int | None = None, least: int = 1) -> int:
        """Return the first of the keys that is there."""
        key = next(filter(self.has, keys), keys[0])
        if default is not None and not self.has(key):
            return default
        return self._size(schema.required(self.root, key, ""), key, least)

    def sides(self, key: str) -> tuple[int, int]:
        node = schema.required(self.root, key, "")
        items = node.items if isinstance(node, ListNode) and len(node.items) == 2 else [node, node]
        return self._size(items[0], key, 1), self._size(items[1], key, 1)

    def flag(self, key: str, *, default: bool) -> bool:
        return schema.read_key(bool, self.root, key, "", default)

    def texts(self, key: str) -> list[str]:
        items = items_of(self.root.get(key))
        return [item.text for item in items if isinstance(item, ScalarNode) and item.text]

    def activation(self, key: str, default: Activation) -> Activation:
        node = self.root.get(key)
        return _ACTIVATIONS[schema.read_choice(_ACTIVATIONS, node, key)] if node else default

    def error(self, key: str, cause: str, fix: str = "Check the model's sizes") -> InputError:
        return InputError(cause, field=key, fix=fix, location=locate(self.root, key))

    def _size(self, node: Node, key: str, least: int) -> int:
        size: int = schema.read(int, node, key)
        if not least <= size <= MAX_DIMENSION:
            raise self.error(key, f"must be from {least} to {MAX_DIMENSION:,}, not {size:,}")
        return size
