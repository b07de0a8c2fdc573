"""Llama-architecture safetensors to an 8-bit GGUF file, without torch."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
USE_GGUF = "Set [model] local to a repository that has GGUF files; such names usually end in -GGUF."
# llama.cpp builds in each way of splitting text before tokenising, and knows it by name.
PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
Q8_BLOCK = 32


class Conversion:
    """Raises ValueError for a model that it would get wrong."""

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        self._path = folder / "model-q8_0.gguf"
        self._writer = gguf.GGUFWriter(self._path, "llama", use_temp_file=True)
        self._describe_network()
        self._describe_tokenizer(folder)

    def write(self, shards: Sequence[Path]) -> Path:
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self._config["num_hidden_layers"])
        tensors = {key: stored for shard in shards for key, stored in read_safetensors(shard)}
        for key, stored in tqdm(tensors.items(), desc="Converting", unit="tensor", disable=None):
            name = names.get_name(key, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise ValueError(f"its tensor {key} is unknown")
            self._add_tensor(name, as_float32(stored))
        self._writer.write_header_to_file()
        self._writer.write_kv_data_to_file()
        self._writer.write_tensors_to_file()
        self._writer.close()
        return self._path

    def _describe_network(self) -> None:
        config, writer = self._config, self._writer
        if config.get("model_type") != "llama":
            raise ValueError(f"its architecture is {config.get('model_type')}, not llama")
        rope = config.get("rope_parameters") or config
        if config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
            raise ValueError("it uses RoPE scaling")
        heads = config["num_attention_heads"]
        self._head_size = config.get("head_dim") or config["hidden_size"] // heads
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(heads)
        writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
        writer.add_key_length(self._head_size)
        writer.add_value_length(self._head_size)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(rope.get("rope_theta", 10_000))

    def _describe_tokenizer(self, folder: Path) -> None:
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        splitting = tokenizer.get("pre_tokenizer") or {}
        steps = tuple(step.get("type") for step in splitting.get("pretokenizers", [splitting]))
        if steps not in PRE_TOKENIZERS:
            raise ValueError("its tokenizer is neither SmolLM's kind nor GPT-2's")
        special = gguf.SpecialVocab(folder, load_merges=True)
        if not special.chat_template:
            raise ValueError("it has no chat template, so it is no chat model")
        tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
        for added in tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]] = added["content"], kind
        padded = [tokens.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(self._config["vocab_size"])]
        self._writer.add_tokenizer_model("gpt2")
        self._writer.add_tokenizer_pre(PRE_TOKENIZERS[steps])
        self._writer.add_token_list([text for text, _ in padded])
        self._writer.add_token_types([kind for _, kind in padded])
        special.add_to_gguf(self._writer, quiet=True)

    def _add_tensor(self, name: str, values: NDArray[np.float32]) -> None:
        if ".attn_q." in name or ".attn_k." in name:
            # The hub's layout rotates a head's two halves against each other; llama.cpp rotates neighbouring rows.
            halves = values.reshape(len(values) // self._head_size, 2, self._head_size // 2, -1)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        if values.ndim == 2 and values.shape[1] % Q8_BLOCK == 0:
            q8 = gguf.GGMLQuantizationType.Q8_0
            self._writer.add_tensor(name, gguf.quants.quantize(values, q8), raw_dtype=q8)
        else:
            self._writer.add_tensor(name, values)


def read_safetensors(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each tensor as it is stored, mapped rather than read. bfloat16, which numpy lacks, comes as uint16."""
    content = np.asarray(np.memmap(path, mode="r"))
    body = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for key, entry in json.loads(content[8:body].tobytes()).items():
        if key == "__metadata__":
            continue
        if entry["dtype"] not in STORED_AS:
            raise ValueError(f"its weights are {entry['dtype']}")
        start, end = entry["data_offsets"]
        yield key, content[body + start : body + end].view(STORED_AS[entry["dtype"]]).reshape(entry["shape"])


def as_float32(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == np.uint16:  # bfloat16 is the upper half of a float32
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
