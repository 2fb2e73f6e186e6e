"""A workload whose `transformer` is a config.json: its content, or its path."""

from collections.abc import Iterator

from des_sim.formats.document import Document
from des_sim.formats.transformers.families import read_transformer
from des_sim.formats.transformers.settings import Settings
from des_sim.formats.workload_choices import UnwantedChoice
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError
from des_sim.inputs.nodes import MapNode, locate
from des_sim.inputs.paths import as_name
from des_sim.inputs.yaml_tree import read_yaml
from des_sim.workload.layers import DType, Workload
from des_sim.workload.transformer import Head, Transformer
from des_sim.workload.transformer_layers import Request, layers_of

_KEYS = ("format", "name", "description", "transformer")
_CHOICES = ("dtype", "batch", "prompt_tokens", "new_tokens")
_DEFAULT_TOKENS = 128
_DTYPE_OF_NAME = {"float16": DType.FP16, "bfloat16": DType.BF16, "float32": DType.FP32}


def read_workload(document: Document) -> Workload:
    root = document.root
    schema.check_keys(root, (*_KEYS, *_CHOICES), "")
    node = schema.required(root, "transformer", "")
    if not isinstance(node, MapNode):
        node = schema.as_map(read_yaml(document.path_at("transformer")), "")
    config = Settings(node)
    net = read_transformer(config)
    request = _request(Settings(root), net)
    stored = [
        name.removeprefix("torch.") for name in config.texts("torch_dtype") + config.texts("dtype")
    ]
    usual = _DTYPE_OF_NAME.get("".join(stored[:1]), DType.FP16)
    try:
        layers, model = layers_of(net, request, schema.read_key(DType, root, "dtype", "", usual))
    except InputError as error:
        if not error.location:
            error.cause, error.field = f"a layer is too large: {error.field}: {error.cause}", ""
            error.fix, error.location = "Use a smaller batch, or fewer tokens", node.location
        raise
    return Workload(
        name=_name(document),
        description=document.description,
        layers=tuple(layers),
        model=model,
        warnings=tuple(_warnings(config, net, request, has_dtype=bool(root.get("dtype")))),
    )


def _name(document: Document) -> str:
    """Every model's file has the same name, so its folder's is used."""
    path = document.path
    if path and path.stem == "config" and not document.root.get("name"):
        # A download lies in models--OWNER--NAME/snapshots/HASH.
        folders = path.absolute().parts[:-1]
        name = folders[-3] if folders[-2:-1] == ("snapshots",) else folders[-1]
        return as_name(name.rpartition("--")[2]) or "config"
    return document.name("transformer")


def _request(choices: Settings, net: Transformer) -> Request:
    generates = net.head is Head.NEXT_TOKEN
    new_tokens = choices.size("new_tokens", default=_DEFAULT_TOKENS * generates, least=0)
    if new_tokens and not generates:
        raise _refusal(choices, "new_tokens", "this model generates no tokens")
    if net.patches and choices.has("prompt_tokens"):
        raise _refusal(choices, "prompt_tokens", "this model's tokens are the patches of its image")
    usual = net.patches.tokens if net.patches else min(_DEFAULT_TOKENS, net.positions or 2**31)
    prompt_tokens = choices.size("prompt_tokens", default=usual)
    return Request(choices.size("batch", default=1), prompt_tokens, new_tokens)


def _refusal(choices: Settings, key: str, cause: str) -> InputError:
    location = locate(choices.root, key)
    return UnwantedChoice(cause, field=key, fix="Leave it out", location=location).of(key)


def _warnings(
    config: Settings, net: Transformer, request: Request, *, has_dtype: bool
) -> Iterator[str]:
    tokens = request.prompt_tokens + max(request.new_tokens - 1, 0)
    if net.positions and tokens > net.positions:
        yield f"{tokens:,} tokens are more than the {net.positions:,} that the model was made for"
    if config.has("quantization_config") and not has_dtype:
        yield "quantization_config has no effect: set the type of every layer with --dtype"
