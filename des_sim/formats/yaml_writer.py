"""Writes plain data as YAML in the style of the presets."""

import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import CollectionNode
from ruamel.yaml.representer import SafeRepresenter

_NEVER_WRAP_COLUMNS = 2**20


class _PresetStyle(SafeRepresenter):
    """Keys keep their order, and each item of a list, such as a layer, takes one line."""

    def represent_sequence(self, tag: Any, sequence: Any, flow_style: Any = None) -> Any:
        has_mappings = any(isinstance(item, Mapping) for item in sequence)
        node = super().represent_sequence(tag, sequence, flow_style=not has_mappings)
        if has_mappings:
            for item in node.value:
                if isinstance(item, CollectionNode):
                    item.flow_style = True
        return node


def to_yaml(data: Mapping[str, object]) -> str:
    yaml = YAML(typ="safe")
    yaml.Representer = _PresetStyle
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style = False
    yaml.width = _NEVER_WRAP_COLUMNS
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()
