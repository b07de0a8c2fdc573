"""A loopback Hugging Face hub, and a Llama with random weights to publish on it."""

import asyncio
import hashlib
import json

import gguf
import numpy as np
from aiohttp import web

COMMIT = "1" * 40
SHAPES = {
    "model.embed_tokens.weight": (264, 64),
    "model.norm.weight": (64,),
    "model.layers.0.input_layernorm.weight": (64,),
    "model.layers.0.post_attention_layernorm.weight": (64,),
    "model.layers.0.self_attn.q_proj.weight": (64, 64),
    "model.layers.0.self_attn.k_proj.weight": (32, 64),
    "model.layers.0.self_attn.v_proj.weight": (32, 64),
    "model.layers.0.self_attn.o_proj.weight": (64, 64),
    "model.layers.0.mlp.gate_proj.weight": (48, 64),
    "model.layers.0.mlp.up_proj.weight": (48, 64),
    "model.layers.0.mlp.down_proj.weight": (64, 48),
}


class FakeHub:
    def __init__(self):
        self.repositories = {}
        self.downloads = []
        self.stalls = False  # halfway through the weights
        self.down = False
        self.app = web.Application()
        self.app.router.add_get("/api/models/{owner}/{name}", self._describe)
        self.app.router.add_get("/{owner}/{name}/resolve/{revision}/{file:.+}", self._serve)

    def _files(self, request):
        if self.down:
            request.transport.close()
        if (files := self.repositories.get("{owner}/{name}".format(**request.match_info))) is None:
            raise web.HTTPNotFound(headers={"X-Error-Code": "RepoNotFound"})
        return files

    async def _describe(self, request):
        siblings = [{"rfilename": name} for name in self._files(request)]
        return web.json_response({"id": request.match_info["name"], "sha": COMMIT, "siblings": siblings})

    async def _serve(self, request):
        name = request.match_info["file"]
        content = self._files(request)[name]
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}
        if request.method == "GET":
            self.downloads.append(name)
            if self.stalls and name.endswith(".safetensors"):
                response = web.StreamResponse(headers=headers)
                await response.prepare(request)
                await response.write(content[: len(content) // 2])
                await asyncio.Future()
        return web.Response(body=content, headers=headers)


def tiny_llama(dtype="BF16", shards=1, **changes):
    """A repository's files. The weights are the same whatever the type and the number of shards."""
    random = np.random.default_rng(0)
    weights = [(key, (random.integers(-64, 64, shape) / 256).astype("<f4")) for key, shape in SHAPES.items()]
    config = {
        "model_type": "llama",
        "vocab_size": 264,
        "hidden_size": 64,
        "intermediate_size": 48,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "eos_token_id": 257,
    }
    tokens = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
    tokenizer = {
        "pre_tokenizer": {"type": changes.pop("pre_tokenizer", "ByteLevel")},
        "model": {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": 257, "content": "<|im_end|>", "special": True}],
    }
    template = changes.pop("chat_template", "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}")
    files = {
        "config.json": json.dumps(config | changes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"chat_template": template}).encode(),
    }
    size = -(-len(weights) // shards)
    for shard in range(shards):
        name = f"model-{shard + 1:05}-of-{shards:05}.safetensors" if shards > 1 else "model.safetensors"
        files[name] = _safetensors(weights[shard * size : (shard + 1) * size], dtype)
    return files


def _safetensors(weights, dtype):
    header, body = {"__metadata__": {}}, b""
    for key, values in weights:
        stored = {"BF16": values.view("<u2")[..., 1::2], "F16": values.astype("<f2")}.get(dtype, values).tobytes()
        header[key] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(body), len(body) + len(stored)]}
        body += stored
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + body
