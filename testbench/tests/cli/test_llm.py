"""The scenario `llm`: values against NumPy, the multiplication of layers, and refusals."""
import json

import numpy

from llm_reference import Decoder
from support import CliTestCase

LLAMA = {"model_type": "llama", "hidden_size": 64, "intermediate_size": 88, "num_hidden_layers": 2,
         "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 301, "rms_norm_eps": 1e-5,
         "rope_theta": 500.0}
MISTRAL = {**LLAMA, "model_type": "mistral", "sliding_window": 150, "num_key_value_heads": 1}
MIXTRAL = {**LLAMA, "model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2, "sliding_window": None}
QWEN3 = {**LLAMA, "model_type": "qwen3", "head_dim": 32, "tie_word_embeddings": True}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 40}
QWEN2_MOE = {**LLAMA, **EXPERTS, "model_type": "qwen2_moe", "shared_expert_intermediate_size": 48}
QWEN3_MOE = {**QWEN3, **EXPERTS, "model_type": "qwen3_moe", "norm_topk_prob": True, "mlp_only_layers": [0]}
# Of the root-mean-square error, relative to the logits. An 8-bit rounding can go either way after one to bf16.
TOLERANCES = {"bf16": 0.015, "int8": 0.06, "fp8": 0.08}


class Llm(CliTestCase):
    ignored_findings = ()

    def build_arguments(self, config, chip="ascend950pr", **settings):
        settings = {"config": self.write_file("config.json", json.dumps(config)), "blocks": 2, "homes": 4, **settings}
        return ["run", "llm", "--no-trace", "--out=out", f"--chip={chip}",
                *(f"--set={name}={value}" for name, value in settings.items())]

    def run_llm(self, config, **settings):
        summary = self.run_json(*self.build_arguments(config, **settings))
        self.assertEqual(summary["findings"], [])
        return summary

    def assert_matches_numpy(self, config, phase, batch, context, dtype="bf16", **settings):
        with self.subTest(model=config["model_type"], phase=phase, context=context, dtype=dtype, **settings):
            self.run_llm(config, phase=phase, batch=batch, context=context, dtype=dtype, values=True, **settings)
            actual = numpy.fromfile(self.directory / "out/logits.bin", numpy.float32).reshape(batch, -1)
            expected = Decoder(config, dtype).compute_logits(phase, batch, context)
            self.assertLess(numpy.linalg.norm(actual - expected) / numpy.linalg.norm(expected), TOLERANCES[dtype])

    def test_prefill_matches_numpy(self):
        self.assert_matches_numpy(LLAMA, "prefill", 2, 133, page_tokens=48)
        self.assert_matches_numpy({**LLAMA, "attention_bias": True}, "prefill", 3, 5, chip="ascend910b")
        self.assert_matches_numpy(MISTRAL, "prefill", 1, 390)
        self.assert_matches_numpy({**MISTRAL, "sliding_window": 3}, "prefill", 1, 130)
        self.assert_matches_numpy({**MISTRAL, "sliding_window": 70}, "prefill", 1, 270, ub_size="64KiB")
        self.assert_matches_numpy(QWEN3, "prefill", 1, 1)

    def test_decode_matches_numpy(self):
        self.assert_matches_numpy(QWEN3, "decode", 3, 140, page_tokens=16)
        self.assert_matches_numpy({**LLAMA, "model_type": "qwen2", "num_key_value_heads": 4}, "decode", 2, 3)
        self.assert_matches_numpy(MISTRAL, "decode", 2, 200, blocks=4)
        self.assert_matches_numpy(LLAMA, "decode", 1, 300, blocks=6, chip="ascend910b")

    def test_experts_match_numpy(self):
        self.assert_matches_numpy(MIXTRAL, "prefill", 2, 21)
        self.assert_matches_numpy(QWEN2_MOE, "decode", 3, 9, chip="ascend910b")
        self.assert_matches_numpy(QWEN3_MOE, "prefill", 2, 7)

    def test_8_bit_weights_match_numpy(self):
        self.assert_matches_numpy(LLAMA, "prefill", 2, 19, "fp8")
        self.assert_matches_numpy(LLAMA, "decode", 1, 200, "int8", blocks=4)
        self.assert_matches_numpy(QWEN2_MOE, "decode", 2, 9, "int8", chip="ascend910b")

    def test_multiplied_layers_match_a_whole_run(self):
        sizes = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 10}
        mixed = {**QWEN3_MOE, "mlp_only_layers": [1, 4]}
        for config, phase in (LLAMA, "decode"), (LLAMA, "prefill"), (mixed, "decode"):
            multiplied, whole = (self.run_llm({**config, **sizes}, phase=phase, context=100, all_layers=all_layers)
                                 for all_layers in (False, True))
            self.assertLess(multiplied["results"]["simulated_layers"], 8)
            self.assertIn("multiplied", multiplied["results"]["layers"])
            self.assertEqual(whole["results"]["layers"], "all 10 simulated")
            for name in "step_ms", "step_energy_j":
                self.assertAlmostEqual(multiplied["results"][name] / whole["results"][name], 1, delta=0.02)
            # The run also has two empty tasks, which measure the cost of a launch.
            self.assertAlmostEqual(whole["results"]["step_ms"] * 1e6, whole["time_ns"], delta=5100)
            step_watts = whole["results"]["step_energy_j"] / whole["results"]["step_ms"] * 1e3
            self.assertAlmostEqual(step_watts / (whole["energy_j"]["total"] / whole["time_ns"] * 1e9), 1, delta=0.01)

    def test_a_sweep_compares_whole_steps(self):
        arguments = self.build_arguments({**LLAMA, "num_hidden_layers": 20}, context=1)
        multiplied, whole = self.run_json("sweep", "llm", *arguments[4:], "--vary=all_layers=false,true")
        self.assertLess(multiplied["simulated_layers"], 10)
        for column in "time_ns", "energy_j.total":
            self.assertAlmostEqual(multiplied[column] / whole[column], 1, delta=0.02)

    def test_operators_add_up_and_name_their_bottlenecks(self):
        config = {**LLAMA, "hidden_size": 512, "intermediate_size": 2048, "num_hidden_layers": 1}
        results = self.run_llm(config, phase="prefill", batch=2, context=128, homes=32)["results"]
        names = [name.removesuffix("_bottleneck") for name in results if name.endswith("_bottleneck")]
        self.assertAlmostEqual(sum(results[f"{name}_ms"] for name in names), results["time_to_first_token_ms"])
        self.assertAlmostEqual(results["tokens_per_s"] * results["step_ms"], 256 * 1000, places=3)
        self.assertRegex(results["mlp_gate_up_bottleneck"], "^cube: ")
        self.assertRegex(results["mlp_swiglu_bottleneck"], "^vector: ")
        self.assertRegex(self.run_llm(config)["results"]["mlp_gate_up_bottleneck"], r"^loads, (9\d|100)% from DRAM")

    def test_a_launch_takes_at_most_its_operators_time(self):
        results = self.run_llm(LLAMA, context=1)["results"]
        self.assertRegex(results["mlp_swiglu_bottleneck"], r"^launch: [5-9]\d% of the time, .* vector cores")
        self.assertRegex(results["mlp_down_bottleneck"], r"^launch: [5-9]\d% of the time, .* cube cores")

    def test_the_printed_summary_has_the_whole_step(self):
        config = {**LLAMA, "num_hidden_layers": 20, "hidden_act": "swish"}
        text = self.run_npuwave(*self.build_arguments(config, context=1)).stdout
        results = json.loads((self.directory / "out/summary.json").read_text())["results"]
        self.assertIn(f"extrapolated  {results['step_ms'] * 1000:.4g} us and {results['step_energy_j'] * 1000:.4g} mJ",
                      text)
        self.assertNotIn("whole workload", self.run_npuwave(*self.build_arguments(LLAMA, context=1)).stdout)

    def test_decode_reads_only_the_chosen_experts(self):
        config = {**MIXTRAL, "hidden_size": 256, "intermediate_size": 1024, "num_local_experts": 8,
                  "num_hidden_layers": 1}
        expert_bytes = 3 * 256 * 1024
        for dtype, element_bytes in ("bf16", 2), ("fp8", 1):
            two, three = (self.run_llm({**config, "num_experts_per_tok": k}, context=1, dtype=dtype)["stats"]
                          ["dram.read_bytes"] for k in (2, 3))
            self.assertAlmostEqual((three - two) / (expert_bytes * element_bytes), 1, delta=0.02)

    def test_dtype_follows_the_quantization(self):
        eight_bits = {"num_bits": 8, "type": "int"}
        for quantization, dtype in (({"quant_method": "fp8"}, "fp8"),
                                    ({"quant_method": "compressed-tensors", "config_groups": {
                                        "group_0": {"weights": eight_bits, "input_activations": eight_bits}}}, "i8")):
            results = self.run_llm({**LLAMA, "quantization_config": quantization}, context=1)["results"]
            self.assertRegex(results["model"], f" in {dtype}$")

    def test_unsupported_models_are_refused_by_name(self):
        large = {"hidden_size": 8192, "intermediate_size": 28672, "num_hidden_layers": 80, "num_attention_heads": 64,
                 "num_key_value_heads": 8, "vocab_size": 128256}
        for changes, settings, *causes in [
            ({"model_type": "gemma2", "architectures": ["Gemma2ForCausalLM"]}, {}, "'gemma2' (Gemma2ForCausalLM)"),
            ({"model_type": "mamba2", "time_step_limit": [0, float("inf")]}, {}, "'mamba2'"),
            ({"architectures": ["LlamaForSequenceClassification"]}, {}, "LlamaForSequenceClassification"),
            ({"quantization_config": {"quant_method": "awq"}}, {}, "'awq'", "set dtype"),
            ({"quantization_config": {"load_in_8bit": True}}, {}, "without quant_method", "set dtype"),
            ({"hidden_act": "gelu"}, {}, "'gelu'"),
            ({"layer_types": ["linear_attention"]}, {}, "linear_attention"),
            ({"vocab_size": None}, {}, "'vocab_size' is missing"),
            ({"hidden_size": "64"}, {}, "'hidden_size' is \"64\""),
            ({"num_key_value_heads": 3}, {}, "num_key_value_heads, which is 3"),
            ({"head_dim": 256}, {}, "head_dim is 256"),
            (large, {}, "llama with 70.6 billion parameters in bf16", "does not fit", "131.4 GiB of weights"),
            (large, {"dtype": "fp8", "batch": 256}, "does not fit", "160.0 GiB of KV cache"),
            (large, {"batch": 65536, "context": 1 << 24, "phase": "prefill"}, "does not fit"),
        ]:
            self.assert_rejected(self.build_arguments({**LLAMA, **changes}, **settings), "config.json: ", *causes)
        self.assert_rejected(self.build_arguments(LLAMA, l1_size="128KiB"), "hw.l1_bytes is 131072")
        self.assert_rejected(self.build_arguments(LLAMA, phase="train"), "'train'")
        self.assert_rejected(self.build_arguments(LLAMA, chip="ascend910b", dtype="fp8"), "cannot multiply 'fp8'")

    def test_read_json(self):
        self.write_file("a.json", '\ufeff{"list": [1, null, 2.5, -Infinity, NaN],\r\n "name": "é\\" NaN"}')
        results = self.run_scenario("""
            local value = read_json "a.json"
            report("text", ("%s %s %s %s %s %s"):format(value.name, table.unpack(value.list)))""")["results"]
        self.assertEqual(results["text"], 'é" NaN 1 false 2.5 false false')
        for text, cause in (b'{"a": 1,\n}', "a.json:2: invalid JSON"), ("{}".encode("utf-16"), "not UTF-8"):
            (self.directory / "a.json").write_bytes(text)
            self.assert_rejected(["run", "k.lua"], cause)
