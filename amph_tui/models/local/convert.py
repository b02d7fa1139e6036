"""Write the safetensors of a model built like SmolLM2 or SmolLM3 as a GGUF file for llama.cpp."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (adds bfloat16 to numpy)
import numpy as np
from safetensors import safe_open

from amph_tui.models.base import ModelError
from amph_tui.models.local.hub import Progress

_Precision = gguf.GGMLQuantizationType


class Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    splitting: str
    """llama.cpp's name for the way that the tokenizer splits text."""
    precision: gguf.GGMLQuantizationType
    size_ratio: float
    """The most that the GGUF file takes, as a share of the safetensors."""


_FAMILIES = {
    ("llama", "Digits", "ByteLevel"): Family(gguf.MODEL_ARCH.LLAMA, "smollm", _Precision.Q8_0, 0.55),
    ("smollm3", "Split", "ByteLevel"): Family(gguf.MODEL_ARCH.SMOLLM3, "llama-bpe", _Precision.Q4_0, 0.32),
}


def family_of(repo: str, config_file: Path, tokenizer_file: Path) -> Family:
    """Refuses any other kind of model, which would convert without an error and then generate nonsense."""
    config, tokenizer = _read(config_file), _read(tokenizer_file)
    steps = [step.get("type") for step in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", ())]
    family = _FAMILIES.get((config.get("model_type"), *steps))  # type: ignore[arg-type]
    if family is None or config.get("rope_scaling"):
        raise ModelError(
            f"{repo} is not built like SmolLM2 or SmolLM3, so it cannot be converted: "
            "write local:OWNER/REPO/FILE.gguf.",
            "setup",
        )
    return family


def to_gguf(repo: str, family: Family, folder: Path, weights: Sequence[Path], out: Path, progress: Progress) -> None:
    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[family.architecture])
    writer.add_name(repo)
    _describe_shape(writer, config)
    _describe_tokenizer(writer, family, folder)
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    # All tensor headers are written first, so that only one tensor at a time has to be in memory.
    shapes = {key: file.get_slice(key).get_shape() for file, key in _tensors(weights)}
    for key, shape in shapes.items():
        if (name := names.get_name(key, try_suffixes=(".weight",))) is None:
            raise ModelError(f"{repo} has a tensor {key} that cannot be converted: name a GGUF file.", "setup")
        if len(shape) == 1:
            writer.add_tensor_info(name, shape, np.dtype(np.float32), 4 * shape[0])
        else:
            packed = gguf.quant_shape_to_byte_shape(shape, precision := _precision(key, family))
            writer.add_tensor_info(name, packed, np.dtype(np.uint8), math.prod(packed), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (file, key) in enumerate(_tensors(weights)):
        progress(f"Converting {repo}", done / len(shapes))
        weight = file.get_tensor(key).astype(np.float32)
        if heads := rotary_heads.get(key.split(".")[-2]):
            weight = _interleave_rotary(weight, heads)
        writer.write_tensor_data(weight if weight.ndim == 1 else gguf.quants.quantize(weight, _precision(key, family)))
    writer.close()


def _tensors(weights: Sequence[Path]) -> Iterator[tuple[Any, str]]:
    for path in weights:
        with safe_open(path, "numpy") as file:
            keys = file.keys()
            yield from ((file, key) for key in keys)


def _precision(key: str, family: Family) -> gguf.GGMLQuantizationType:
    """The embeddings also choose each token of the reply, so they keep 8 bits."""
    return _Precision.Q8_0 if "embed" in key or "lm_head" in key else family.precision


def _describe_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base((config.get("rope_parameters") or config)["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, family: Family, folder: Path) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(vocabulary, key=vocabulary.get)
    # A control token is left out of a reply's text, so tags such as <tool_call> must not become one.
    kinds = {
        text: gguf.TokenType.CONTROL if token.get("special", True) else gguf.TokenType.USER_DEFINED
        for text, token in added.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.splitting)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(text, gguf.TokenType.NORMAL) for text in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def _interleave_rotary(weight: Any, heads: int) -> Any:
    """llama.cpp pairs neighbouring rows for RoPE; the hub's layout pairs the two halves."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))
