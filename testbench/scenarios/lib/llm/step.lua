-- One forward pass of a decoder: its tensors, and the order of its operators.
local experts = require "lib.llm.experts"
local gemm = require "lib.gemm"
local operators = require "lib.llm.operators"
local self_attention = require "lib.llm.self_attention"
local tensors = require "lib.llm.tensors"

local step = {}
step.__index = step

function step:add_mlp_activations(name, rows, size)
  return size and {
    gate_up = self.tensors:add_output(name .. "_gate_up", rows, 2 * size),
    activated = self.tensors:add_input(name .. "_activated", rows, size),
    output = self.tensors:add_output(name .. "_output", rows, self.model.hidden_size),
  }
end

function step:add_activations()
  local model, store, token_count, hidden_size = self.model, self.tensors, self.token_count, self.model.hidden_size
  self.token_ids = store:set_values(store:add_activation("token_ids", token_count, 1, "i32"),
    function(index) return (index + 1) * 7919 % model.vocabulary_size end, true)
  self.residual = store:add_activation("residual", token_count, hidden_size, "bf16")
  self.normalized = store:add_input("normalized", token_count, hidden_size)
  self.qkv = store:add_output("qkv", token_count, (model.head_count + 2 * model.kv_head_count) * model.head_size)
  self.attention = self_attention.new(self)
  self.projected = store:add_output("projected", token_count, hidden_size)
  self.mlp = self:add_mlp_activations("mlp", token_count, model.mlp_size)
  if model.expert_count then
    self.experts = experts.new(self)
    self.router_input = self.normalized.scale and store:add_activation("router_input", token_count, hidden_size, "bf16")
    self.expert_mlp = self:add_mlp_activations("experts", self.experts.row_count, model.expert_size)
    self.shared_mlp = self:add_mlp_activations("shared_expert", token_count, model.shared_expert_size)
  end
  self.head_input = store:add_activation("head_input", self.batch, hidden_size, "bf16")
  self.logits = store:add_activation("logits", self.batch, model.vocabulary_size, "f32")
end

function step:add_layer(index, description)
  local model, store, hidden_size, name = self.model, self.tensors, self.model.hidden_size, "layer" .. index - 1
  local function add_weights(part, k, n, options)
    return store:add_weights(name, name .. "." .. part, k, n, options or {})
  end
  local function add_gain(part, size) return store:add_gain(name, name .. "." .. part, size) end
  local function add_mlp(part, size, group_count)
    return size and {
      gate_up = add_weights(part .. ".gate_up", hidden_size, 2 * size, { group_count = group_count }),
      down = add_weights(part .. ".down", size, hidden_size, { group_count = group_count }),
    }
  end
  local layer = {
    window = math.min(description.window or self.context, self.context), cache = self.attention.cache:add_layer(name),
    input_gain = add_gain("input_norm", hidden_size), mlp_gain = add_gain("mlp_norm", hidden_size),
    head_gains = model.has_qk_norm
      and { queries = add_gain("query_norm", model.head_size), keys = add_gain("key_norm", model.head_size) } or {},
    qkv = add_weights("qkv", hidden_size, self.qkv.columns),
    output = add_weights("output", self.attention.output.columns, hidden_size),
  }
  if model.has_qkv_bias then layer.qkv.bias = store:add_bias(name, name .. ".qkv_bias", self.qkv.columns) end
  if model.has_output_bias then layer.output.bias = store:add_bias(name, name .. ".output_bias", hidden_size) end
  if description.has_experts then
    layer.router = add_weights("router", hidden_size, self.experts.logits.columns, { dtype = "bf16" })
    layer.experts = add_mlp("experts", model.expert_size, model.expert_count)
    layer.shared_expert = add_mlp("shared_expert", model.shared_expert_size)
  else
    layer.mlp = add_mlp("mlp", model.mlp_size)
  end
  layer.kind = (description.has_experts and "experts " or "dense ") .. layer.window
  self.attention:add_masks(layer.window)
  return layer
end

-- `options` has `model`, `dtype`, `batch`, `context`, `new_tokens` for each sequence, `page_tokens` and `has_values`.
-- Call `tensors:allocate` on the result before running it.
function step.new(options)
  local self, model = setmetatable(options, step), options.model
  self.token_count, self.tensors = self.batch * self.new_tokens, tensors.new(self.dtype, self.has_values)
  self.gemm, self.layers = gemm.new(2), {}
  self:add_activations()
  self.embedding =
    self.tensors:add_parameter("embedding", "embedding", model.vocabulary_size, model.hidden_size, "bf16", 0, 1 / 4)
  for index, description in ipairs(model.layers) do self.layers[index] = self:add_layer(index, description) end
  self.final_gain = self.tensors:add_gain("head", "final_norm", model.hidden_size)
  self.head = self.tensors:add_weights("head", "head", model.hidden_size, model.vocabulary_size,
    { dtype = "bf16", transposed_name = model.ties_embeddings and "embedding" or nil })
  return self
end

-- In the methods below, `run(name, operator, ...)` calls `operator(...)` and records its cost.

function step:multiply(run, name, output, input, weights, segments)
  run(name, self.gemm.run, self.gemm, output, input, weights, { segments = segments })
  return { output = output, scale = weights.scale, bias = weights.bias }
end

function step:add_and_normalize(run, product, gain, unquantized)
  run("norm", operators.add_and_normalize, {
    residual = self.residual, product = product, gain = gain, output = self.normalized, unquantized = unquantized,
    epsilon = self.model.epsilon,
  })
end

function step:run_mlp(run, name, activations, input, weights, segments)
  local gate_up = self:multiply(run, name .. "_gate_up", activations.gate_up, input, weights.gate_up, segments)
  run(name .. "_swiglu", operators.apply_swiglu, activations.activated, gate_up)
  return self:multiply(run, name .. "_down", activations.output, activations.activated, weights.down, segments)
end

function step:run_experts(run, layer)
  local routing = self.experts
  self:multiply(run, "router", routing.logits, self.router_input or self.normalized, layer.router)
  run("top_k", routing.select_experts, routing)
  run("dispatch", routing.dispatch_tokens, routing, self.normalized)
  local routed = self:run_mlp(run, "experts", self.expert_mlp, routing.inputs, layer.experts, routing.segments)
  local shared = layer.shared_expert
    and self:run_mlp(run, "shared_expert", self.shared_mlp, self.normalized, layer.shared_expert)
  run("combine", routing.combine_outputs, routing, routed, shared)
  return { output = routing.output }
end

function step:run_embedding(run)
  run("embedding", operators.embed_tokens, self.residual, self.embedding, self.token_ids)
  self:add_and_normalize(run, nil, self.layers[1].input_gain)
end

-- A layer ends with the next one's input norm, which is fused with the residual addition.
function step:run_layer(run, index)
  local layer, next_layer, attention = self.layers[index], self.layers[index + 1], self.attention
  if self.has_values then attention.cache:fill_history(layer.cache) end
  run("rope", attention.apply_rope, attention, layer, self:multiply(run, "qkv", self.qkv, self.normalized, layer.qkv))
  run("attention", attention.attend, attention, layer)
  if attention.splits and attention:count_splits(layer) > 1 then
    run("attention_merge", attention.merge_splits, attention, layer)
  end
  local projected = self:multiply(run, "output_projection", self.projected, attention.output, layer.output)
  self:add_and_normalize(run, projected, layer.mlp_gain, layer.router and self.router_input)
  local product = layer.router and self:run_experts(run, layer)
    or self:run_mlp(run, "mlp", self.mlp, self.normalized, layer.mlp)
  self:add_and_normalize(run, product, next_layer and next_layer.input_gain)
end

-- Only the last token of each sequence needs logits.
function step:run_head(run)
  local last_tokens = self.residual:rows_from(self.new_tokens - 1, self.batch)
  last_tokens.pitch = self.new_tokens * self.residual.pitch
  run("final_norm", operators.add_and_normalize,
    { residual = last_tokens, gain = self.final_gain, output = self.head_input, epsilon = self.model.epsilon })
  self:multiply(run, "head", self.logits, self.head_input, self.head)
end

return step
