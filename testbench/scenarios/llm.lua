-- One prefill or decode step of a language model from its Hugging Face config.json: tokens a second, and energy.
local bottleneck = require "lib.bottleneck"
local config = require "lib.llm.config"
local gemm = require "lib.gemm"
local profile = require "lib.llm.profile"
local steps = require "lib.llm.step"

local path = param("config", "networks/tiny_llama.json", "a Hugging Face config.json of Llama, Mistral or Qwen")
local phase = param("phase", "decode", "prefill or decode")
local batch = param("batch", 1, "sequences", { min = 1, max = 1 << 16 })
local context = param("context", 2048, "tokens in each sequence; a decode step computes the last",
  { min = 1, max = 1 << 24 })
local dtype_name = param("dtype", "auto", "of the layers' weights: bf16, fp8 or int8; auto follows the config")
local page_tokens = param("page_tokens", 128, "tokens in a page of the KV cache", { min = 1, max = 1 << 16 })
local tolerance = param("tolerance", 0.01, "the relative difference within which two layers' times have settled",
  { min = 0, max = 1 })
local all_layers = param("all_layers", false, "simulate every layer")
local has_values = param("values", false, "compute with pseudo-random weights in every layer, and save logits.bin")

local DTYPES = { bf16 = "bf16", bfloat16 = "bf16", fp8 = "fp8", int8 = "i8", i8 = "i8" }
local MAX_PARAMETERS_WITH_VALUES = 1 << 28

local function reject_input(format, ...) error(format:format(...), 0) end

if phase ~= "prefill" and phase ~= "decode" then reject_input("phase is '%s', but must be prefill or decode", phase) end
local model = config.read(path)
local dtype = dtype_name == "auto" and model.dtype or DTYPES[dtype_name]
if dtype_name == "auto" and not dtype then
  reject_input("%s: the quantization '%s' is not supported; set dtype to bf16, fp8 or int8", path,
    model.unsupported_quantization)
end
if not dtype then reject_input("dtype is '%s', but must be auto, bf16, fp8 or int8", dtype_name) end

local step = steps.new {
  model = model, dtype = dtype, batch = batch, context = context, new_tokens = phase == "prefill" and context or 1,
  page_tokens = page_tokens, has_values = has_values,
}
gemm.check_type(dtype)
local parameter_count = step.tensors.parameter_count
if has_values and parameter_count > MAX_PARAMETERS_WITH_VALUES then
  reject_input("%s has %.0f parameters, but values=true allows %d", path, parameter_count, MAX_PARAMETERS_WITH_VALUES)
end
if has_values and model.rope_type ~= "default" then
  reject_input("%s: values=true does not support the RoPE scaling '%s'", path, model.rope_type)
end
local count_text = parameter_count < 1e9 and ("%.3g million"):format(parameter_count / 1e6)
  or ("%.3g billion"):format(parameter_count / 1e9)
local description = ("%s with %s parameters in %s"):format(model.model_type, count_text, dtype)
step.tensors:allocate(("%s: %s, at batch %d and context %d,"):format(path, description, batch, context))

-- A task that uses cube cores takes longer to start.
local cube_launch_ns = launch { blocks = 1, aic = function() end }
local vector_launch_ns = launch { blocks = 1, aiv = function() end }
local total = profile.measure(step.run_embedding, step)
-- The latest simulated layer of each kind. Once its time is that of the one before, it stands for the rest.
local latest, is_settled, simulated_count = {}, {}, 0
for index, layer in ipairs(step.layers) do
  local kind, previous = layer.kind, latest[layer.kind]
  if not is_settled[kind] then
    latest[kind], simulated_count = profile.measure(step.run_layer, step, index), simulated_count + 1
    is_settled[kind] = previous and not all_layers and not has_values
      and math.abs(latest[kind].ns - previous.ns) <= tolerance * previous.ns
  end
  total:add_profile(latest[kind])
end
total:add_profile(profile.measure(step.run_head, step))
if has_values then save(step.logits.base, batch * step.logits.pitch, "logits.bin") end

local layer_count, seconds = #step.layers, total.ns / 1e9
report("tokens_per_s", step.token_count / seconds)
if phase == "prefill" then report("time_to_first_token_ms", 1000 * seconds) end
report("step_ms", 1000 * seconds)
report("step_energy_j", total.joules.total)
report("step_dram_energy_j", total.joules.dram)
report("joules_per_token", total.joules.total / step.token_count)
report("model", description)
report("layers", simulated_count == layer_count and ("all %d simulated"):format(layer_count)
  or ("%d of %d simulated until their time settled, then multiplied"):format(simulated_count, layer_count))
report("simulated_layers", simulated_count)
report("extrapolated_time_ns", total.ns)
report("extrapolated_energy_j", total.joules.total)
for _, name in ipairs(total.operator_names) do
  local usage = total.usages[name]
  report(name .. "_ms", usage.ns / 1e6)
  report(name .. "_bottleneck", bottleneck.describe(usage, usage.aic > 0 and cube_launch_ns or vector_launch_ns))
end
