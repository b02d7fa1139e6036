"""Write a SmolLM2-style model's safetensors as an 8-bit GGUF file for llama.cpp."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (adds bfloat16 to numpy)
import numpy as np
from safetensors import safe_open

from amph_tui.models.base import ModelError
from amph_tui.models.local.hub import Progress

_Q8 = gguf.GGMLQuantizationType.Q8_0


def check(repo: str, config_file: Path, tokenizer_file: Path) -> None:
    """Refuse any other kind of model, which would convert without an error and then generate nonsense."""
    config, tokenizer = _read(config_file), _read(tokenizer_file)
    steps = [step.get("type") for step in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", ())]
    if config.get("model_type") != "llama" or config.get("rope_scaling") or steps != ["Digits", "ByteLevel"]:
        raise ModelError(
            f"{repo} is not built like SmolLM2, so it cannot be converted: write local:OWNER/REPO/FILE.gguf.",
            "setup",
        )


def to_gguf(repo: str, folder: Path, weights_file: Path, out: Path, progress: Progress) -> None:
    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_name(repo)
    _describe_shape(writer, config)
    _describe_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    with safe_open(weights_file, "numpy") as weights:
        # All tensor headers are written first, so that only one tensor at a time has to be in memory.
        keys = weights.keys()
        for key in keys:
            name, shape = names.get_name(key, try_suffixes=(".weight",)), weights.get_slice(key).get_shape()
            if name is None:
                raise ModelError(f"{repo} has a tensor {key} that cannot be converted: name a GGUF file.", "setup")
            if len(shape) == 1:
                writer.add_tensor_info(name, shape, np.dtype(np.float32), 4 * shape[0])
            else:
                packed = gguf.quant_shape_to_byte_shape(shape, _Q8)
                writer.add_tensor_info(name, packed, np.dtype(np.uint8), math.prod(packed), raw_dtype=_Q8)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, key in enumerate(keys):
            progress(f"Converting {repo}", done / len(keys))
            weight = weights.get_tensor(key).astype(np.float32)
            if heads := rotary_heads.get(key.split(".")[-2]):
                weight = _interleave_rotary(weight, heads)
            writer.write_tensor_data(weight if weight.ndim == 1 else gguf.quants.quantize(weight, _Q8))
    writer.close()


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


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | special
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def _interleave_rotary(weight: Any, heads: int) -> Any:
    """llama.cpp pairs neighbouring rows for RoPE; the hub's layout pairs the two halves."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))
