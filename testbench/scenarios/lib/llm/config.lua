-- Reads a Hugging Face config.json. Absent keys have the defaults of the transformers library.
local config = {}

local MAX_SIZE, MAX_LAYERS, MAX_EXPERTS = 1 << 24, 1024, 1024

-- By model_type. `defaults` are for absent keys; a key that is null has its general default.
local FAMILIES = {
  llama = {},
  mistral = { has_window = true, defaults = { num_key_value_heads = 8, sliding_window = 4096 } },
  mixtral = {
    has_window = true, expert_count_key = "num_local_experts", expert_size_key = "intermediate_size",
    defaults = { num_key_value_heads = 8, rope_theta = 1e6, rms_norm_eps = 1e-5, norm_topk_prob = true },
  },
  qwen2 = { has_qkv_bias = true },
  qwen2_moe = {
    has_qkv_bias = true, expert_count_key = "num_experts", expert_size_key = "moe_intermediate_size",
    has_shared_expert = true,
  },
  qwen3 = { has_qk_norm = true, defaults = { head_dim = 128 } },
  qwen3_moe = {
    has_qk_norm = true, expert_count_key = "num_experts", expert_size_key = "moe_intermediate_size",
    defaults = { max_window_layers = 0 },
  },
}

local reader = {}
reader.__index = reader

function reader:fail(format, ...) error(("%s: " .. format):format(self.path, ...), 0) end

local function describe_value(value)
  if type(value) == "table" then return "a list or an object" end
  return type(value) == "string" and ('"%s"'):format(value) or value == false and "null or false" or tostring(value)
end

-- Returns the value of `key`, which must have the Lua type `expected_type`. Without a `default`, it is required.
function reader:get_value(key, expected_type, default)
  local value = self.fields[key]
  if value == nil then value = self.defaults[key] end
  if value == nil or value == false and expected_type ~= "boolean" then
    if default == nil then self:fail("'%s' is missing", key) end
    return default
  end
  if type(value) ~= expected_type then
    self:fail("'%s' is %s, but must be a %s", key, describe_value(value),
      expected_type == "table" and "list or an object" or expected_type)
  end
  return value
end

function reader:get_integer(key, default, min, max)
  local value = self:get_value(key, "number", default)
  min, max = min or 1, max or MAX_SIZE
  if value and not (math.tointeger(value) and value >= min and value <= max) then
    self:fail("'%s' is %s, but must be an integer from %d to %d", key, value, min, max)
  end
  return value and math.tointeger(value)
end

local function find_family(file)
  local model_type = file:get_value("model_type", "string")
  local class = file:get_value("architectures", "table", {})[1]
  if not FAMILIES[model_type] then
    local names = {}
    for name in pairs(FAMILIES) do names[#names + 1] = name end
    file:fail("the architecture '%s'%s is not supported; model_type must be one of %s", model_type,
      type(class) == "string" and (" (%s)"):format(class) or "", table.concat(names, ", "))
  end
  if class and not tostring(class):find("ForCausalLM$") then
    file:fail("the architecture %s is not supported; it must be a class ending in ForCausalLM", describe_value(class))
  end
  return FAMILIES[model_type], model_type
end

-- Returns the type of the checkpoint's weights, or nil and the name of an unsupported quantization.
local function detect_dtype(file)
  local quantization = file:get_value("quantization_config", "table", false)
  if not quantization then return "bf16" end
  local method = tostring(quantization.quant_method or "quantization_config without quant_method")
  if method == "fp8" or method == "fbgemm_fp8" then return "fp8" end
  local groups = quantization.config_groups
  local group = type(groups) == "table" and select(2, next(groups))
  local function has_8_bits(part) return type(group[part]) == "table" and group[part].num_bits == 8 end
  if type(group) == "table" and has_8_bits "weights" and has_8_bits "input_activations" then
    return group.weights.type == "float" and "fp8" or "i8"
  end
  return nil, method
end

local function read_rope(file, model)
  local rope = file:get_value("rope_parameters", "table", false) or file:get_value("rope_scaling", "table", {})
  model.rope_type = tostring(rope.rope_type or rope.type or "default")
  model.rope_theta = type(rope.rope_theta) == "number" and rope.rope_theta
    or file:get_value("rope_theta", "number", 1e4)
end

local function read_attention(file, family, model)
  model.head_count = file:get_integer("num_attention_heads", nil, 1, 1024)
  model.kv_head_count = file:get_integer("num_key_value_heads", model.head_count)
  model.head_size = file:get_integer("head_dim", math.max(1, model.hidden_size // model.head_count))
  model.group_size = model.head_count // model.kv_head_count
  if model.head_count % model.kv_head_count ~= 0 or model.group_size > 64 then
    file:fail("num_attention_heads is %d, but must be 1 to 64 times num_key_value_heads, which is %d",
      model.head_count, model.kv_head_count)
  end
  if model.head_size % 16 ~= 0 or model.head_size > 128 then
    file:fail("head_dim is %d, but the kernels need a multiple of 16 up to 128", model.head_size)
  end
  model.has_output_bias = file:get_value("attention_bias", "boolean", false)
  model.has_qkv_bias = file:get_value("qkv_bias", "boolean", family.has_qkv_bias or model.has_output_bias)
  model.has_qk_norm = family.has_qk_norm
  read_rope(file, model)
end

local function read_experts(file, family, model)
  local key = family.expert_count_key
  if file.fields[key] == nil and file.fields.num_local_experts then key = "num_local_experts" end
  model.expert_count = file:get_integer(key, nil, 1, MAX_EXPERTS)
  model.experts_per_token = file:get_integer("num_experts_per_tok", nil, 1, model.expert_count)
  model.expert_size = file:get_integer(family.expert_size_key)
  model.normalizes_gates = file:get_value("norm_topk_prob", "boolean", false)
  local shared_size = family.has_shared_expert and file:get_integer("shared_expert_intermediate_size", nil, 0) or 0
  model.shared_expert_size = shared_size > 0 and shared_size or nil
end

local function read_window(file, family, index)
  local layer_type = file:get_value("layer_types", "table", {})[index + 1]
  if layer_type and layer_type ~= "sliding_attention" and layer_type ~= "full_attention" then
    file:fail("the layer type %s is not supported", describe_value(layer_type))
  end
  local is_sliding = layer_type == "sliding_attention" or not layer_type and (family.has_window
    or file:get_value("use_sliding_window", "boolean", false) and index >= file:get_integer("max_window_layers", 28, 0))
  return is_sliding and file:get_integer("sliding_window", false) or nil
end

local function read_layers(file, family, model)
  local is_dense, sparse_step = {}, file:get_integer("decoder_sparse_step", 1)
  for _, index in ipairs(file:get_value("mlp_only_layers", "table", {})) do is_dense[index] = true end
  model.layers = {}
  for index = 0, file:get_integer("num_hidden_layers", nil, 1, MAX_LAYERS) - 1 do
    local has_experts = model.expert_count ~= nil and not is_dense[index] and (index + 1) % sparse_step == 0
    model.layers[index + 1] = { has_experts = has_experts, window = read_window(file, family, index) }
    if not has_experts then model.mlp_size = file:get_integer("intermediate_size") end
  end
end

-- Returns the model's sizes and options, and its `layers`, each with `has_experts` and any attention `window`.
function config.read(path)
  local file = setmetatable({ path = path, fields = read_json(path), defaults = {} }, reader)
  if type(file.fields) ~= "table" then file:fail("it must hold a JSON object") end
  local family, model_type = find_family(file)
  file.defaults = family.defaults or {}
  local activation = file:get_value("hidden_act", "string", "silu")
  if activation ~= "silu" and activation ~= "swish" then -- two names of one function
    file:fail("hidden_act is '%s', but only silu is supported", activation)
  end
  if file:get_value("mlp_bias", "boolean", false) then file:fail("mlp_bias is not supported") end
  local model = {
    path = path, model_type = model_type, hidden_size = file:get_integer("hidden_size"),
    vocabulary_size = file:get_integer("vocab_size"), epsilon = file:get_value("rms_norm_eps", "number", 1e-6),
    ties_embeddings = file:get_value("tie_word_embeddings", "boolean", false),
  }
  if model.hidden_size % 32 ~= 0 then
    file:fail("hidden_size is %d, but the kernels need a multiple of 32", model.hidden_size)
  end
  model.dtype, model.unsupported_quantization = detect_dtype(file)
  read_attention(file, family, model)
  if family.expert_count_key then read_experts(file, family, model) end
  read_layers(file, family, model)
  return model
end

return config
