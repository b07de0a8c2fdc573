"""OpenAI's own whisper-tiny weights, in the format that faster-whisper loads."""

import json
import shutil
from pathlib import Path

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from bridge.llm.local.convert import read_safetensors


def tiny_whisper(folder):
    """Write the model into the folder, and return the name to give `LocalTranscriber`."""
    source = Path(snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "model.safetensors"]))
    weights = {key.removeprefix("model."): stored for key, stored in read_safetensors(source / "model.safetensors")}

    def linear(target, *keys):
        matrices = [weights[f"{key}.weight"] for key in keys]
        target.weight = np.concatenate(matrices)
        no_bias = np.zeros(len(matrices[0]), np.float32)
        target.bias = np.concatenate([weights.get(f"{key}.bias", no_bias) for key in keys])

    def norm(target, key):
        target.gamma, target.beta = weights[f"{key}.weight"], weights[f"{key}.bias"]

    def attention(target, key, fused):
        norm(target.layer_norm, f"{key}_layer_norm")
        for projection, parts in zip(target.linear, [*fused, ["out"]], strict=True):
            linear(projection, *(f"{key}.{part}_proj" for part in parts))

    spec = WhisperSpec(4, 6, 4, 6)
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            key = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{key}.self_attn", ["qkv"])
            if side == "decoder":
                attention(layer.attention, f"{key}.encoder_attn", ["q", "kv"])
            norm(layer.ffn.layer_norm, f"{key}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{key}.fc1")
            linear(layer.ffn.linear_1, f"{key}.fc2")

    generation = json.loads((source / "generation_config.json").read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    vocabulary = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    spec.register_vocabulary(sorted(vocabulary, key=vocabulary.get))
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    shutil.copy(source / "tokenizer.json", folder)
    return str(folder)
