"""A decoder's forward pass in NumPy, on the pseudo-random tensors of the scenario `llm`.

It computes in float64, and rounds only the inputs of 8-bit products.
"""
import math

import numpy

ACTIVATION_SCALE = 16


def generate_codes(name, *shape):
    seed = 0
    for byte in name.encode():
        seed = (seed ^ byte) * 0x100000001B3 % 2 ** 64
    hashes = (numpy.arange(math.prod(shape), dtype=numpy.uint64) + numpy.uint64(seed))
    hashes *= numpy.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> numpy.uint64(32)) * numpy.uint64(0xD6E8FEB86659FD93)
    return ((hashes >> numpy.uint64(40)) % numpy.uint64(15)).astype(float).reshape(shape) - 7


def get_weight_scale(depth):
    return 2.0 ** -round(math.log2(4.32 * math.sqrt(depth)))


def quantize_input(x, dtype):
    x = x * ACTIVATION_SCALE
    if dtype == "int8":
        x = numpy.rint(x).clip(-128, 127)
    elif dtype == "fp8":
        spacing = 2.0 ** (numpy.maximum(numpy.frexp(x)[1], -5) - 4)
        x = (numpy.rint(x / spacing) * spacing).clip(-448, 448)
    return x / ACTIVATION_SCALE


def compute_softmax(x):
    exponentials = numpy.exp(x - x.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def compute_sigmoid(x):
    return 1 / (1 + numpy.exp(-x))


class Decoder:
    def __init__(self, config, dtype):
        self.config, self.dtype = config, dtype
        self.hidden_size, self.model_type = config["hidden_size"], config["model_type"]

    def project(self, x, name, width, dtype=None, expert=0):
        depth = x.shape[-1]
        weights = generate_codes(name, expert + 1, depth, width)[expert] * get_weight_scale(depth)
        return quantize_input(x, dtype or self.dtype) @ weights

    def normalize(self, x, name):
        gain = 1 + generate_codes(name, x.shape[-1]) / 32
        return x / numpy.sqrt((x * x).mean(axis=-1, keepdims=True) + self.config["rms_norm_eps"]) * gain

    def rotate(self, x, positions):
        half = x.shape[-1] // 2
        angles = positions[:, None, None] * self.config["rope_theta"] ** (-numpy.arange(half) / half)
        low, high, cosines, sines = x[..., :half], x[..., half:], numpy.cos(angles), numpy.sin(angles)
        return numpy.concatenate([low * cosines - high * sines, high * cosines + low * sines], axis=-1)

    def attend(self, x, layer, positions):
        """`x` is indexed by sequence, new token and element."""
        heads, kv_heads = self.config["num_attention_heads"], self.config["num_key_value_heads"]
        d = self.config.get("head_dim", self.hidden_size // heads)
        qkv = self.project(x, f"{layer}.qkv", (heads + 2 * kv_heads) * d)
        if self.model_type.startswith("qwen2") or self.config.get("attention_bias"):
            qkv += generate_codes(f"{layer}.qkv_bias", qkv.shape[-1]) / 16
        q, k, v = numpy.split(qkv.reshape(*x.shape[:2], -1, d), [heads, heads + kv_heads], axis=2)
        if self.model_type.startswith("qwen3"):
            q, k = self.normalize(q, f"{layer}.query_norm"), self.normalize(k, f"{layer}.key_norm")
        q, k = self.rotate(q, positions), self.rotate(k, positions)
        k, v = (numpy.concatenate([generate_codes(f"{layer}.{part}", len(x), positions[0], kv_heads, d) / 4, new],
                                  axis=1).repeat(heads // kv_heads, axis=2)
                for part, new in (("keys", k), ("values", v)))
        ages = positions[:, None] - numpy.arange(k.shape[1])
        is_visible = (ages >= 0) & (ages < (self.config.get("sliding_window") or math.inf))
        scores = numpy.where(is_visible, numpy.einsum("bqhd,bkhd->bhqk", q, k) / math.sqrt(d), -math.inf)
        mixed = numpy.einsum("bhqk,bkhd->bqhd", compute_softmax(scores), v).reshape(*x.shape[:2], -1)
        bias = generate_codes(f"{layer}.output_bias", self.hidden_size) / 16 if self.config.get("attention_bias") else 0
        return self.project(mixed, f"{layer}.output", self.hidden_size) + bias

    def run_mlp(self, x, name, size, expert=0):
        gate, up = numpy.split(self.project(x, f"{name}.gate_up", 2 * size, expert=expert), 2, axis=-1)
        return self.project(gate * compute_sigmoid(gate) * up, f"{name}.down", self.hidden_size, expert=expert)

    def run_experts(self, x, layer, count):
        shared_size = self.config.get("shared_expert_intermediate_size")
        logits = self.project(x, f"{layer}.router", count + bool(shared_size), dtype="bf16")
        gates = compute_softmax(logits[..., :count])
        gates[gates < numpy.sort(gates)[..., -self.config["num_experts_per_tok"], None]] = 0
        if self.model_type == "mixtral" or self.config.get("norm_topk_prob"):
            gates /= gates.sum(axis=-1, keepdims=True)
        size = self.config.get("moe_intermediate_size", self.config["intermediate_size"])
        output = sum(gates[..., expert, None] * self.run_mlp(x, f"{layer}.experts", size, expert)
                     for expert in range(count))
        if shared_size:
            output += compute_sigmoid(logits[..., count:]) * self.run_mlp(x, f"{layer}.shared_expert", shared_size)
        return output

    def compute_logits(self, phase, batch, context):
        positions = numpy.arange(0 if phase == "prefill" else context - 1, context)
        vocabulary_size = self.config["vocab_size"]
        codes = generate_codes("embedding", vocabulary_size, self.hidden_size)
        x = codes[(numpy.arange(batch * len(positions)).reshape(batch, -1) + 1) * 7919 % vocabulary_size] / 4
        expert_count = self.config.get("num_experts") or self.config.get("num_local_experts")
        for index in range(self.config["num_hidden_layers"]):
            layer = f"layer{index}"
            x = x + self.attend(self.normalize(x, f"{layer}.input_norm"), layer, positions)
            normalized = self.normalize(x, f"{layer}.mlp_norm")
            if expert_count and index not in self.config.get("mlp_only_layers", []):
                x = x + self.run_experts(normalized, layer, expert_count)
            else:
                x = x + self.run_mlp(normalized, f"{layer}.mlp", self.config["intermediate_size"])
        last = self.normalize(x[:, -1], "final_norm")
        if self.config.get("tie_word_embeddings"):
            return last @ codes.T * get_weight_scale(self.hidden_size)
        return self.project(last, "head", vocabulary_size, dtype="bf16")
