-- A model's tensors: their allocation in GM, their layouts, and pseudo-random values.
local matrix = require "lib.matrix"

local tensors = {}
tensors.__index = tensors

local ALIGNMENT, GIB = 512, 1 << 30
local CODE_DEVIATION = 4.32 -- of integers that are uniform from -7 to 7
-- An 8-bit activation is its value times this: a static scale for each tensor.
local ACTIVATION_SCALE = 16

-- Returns a function from an element's index to an integer from -7 to 7, which every type holds exactly. It depends
-- only on `name`, so that a reference implementation can compute it too.
function tensors.create_generator(name)
  local seed = 0
  for index = 1, #name do seed = (seed ~ name:byte(index)) * 0x100000001B3 end
  return function(index)
    local hash = (seed + index) * 0x9E3779B97F4A7C15
    return (((hash ~ hash >> 32) * 0xD6E8FEB86659FD93) >> 40) % 15 - 7
  end
end

-- `dtype` is that of the layers' weights. Without `has_values`, memory stays zero.
function tensors.new(dtype, has_values)
  return setmetatable({
    dtype = dtype, has_values = has_values, buffers = {}, buffers_by_name = {}, initializers = {},
    bytes = { weights = 0.0, kv_cache = 0.0, activations = 0.0 }, parameter_count = 0.0,
  }, tensors)
end

-- Appends `tensor` to the GM buffer `buffer_name`. `category` is a key of `self.bytes`.
function tensors:add(tensor, category, buffer_name)
  local buffer = self.buffers_by_name[buffer_name]
  if not buffer then
    buffer = { name = buffer_name, bytes = 0.0, offsets = {} }
    self.buffers[#self.buffers + 1], self.buffers_by_name[buffer_name] = buffer, buffer
  end
  local bytes = ((tensor.rows + 0.0) * matrix.padded(tensor.pitch) + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
  buffer.offsets[tensor], buffer.bytes = buffer.bytes, buffer.bytes + bytes
  self.bytes[category] = self.bytes[category] + bytes
  return tensor
end

function tensors:add_activation(name, rows, columns, dtype)
  return self:add(matrix.new_unallocated(name, rows, columns, dtype), "activations", name)
end

-- Fills a row-major `tensor` with `get_value(index)` once it is allocated, if the run has values or `is_required`.
function tensors:set_values(tensor, get_value, is_required)
  if self.has_values or is_required then self.initializers[tensor] = get_value end
  return tensor
end

-- The input of a layer's product. Its `scale`, if any, multiplies values before they are stored.
function tensors:add_input(name, rows, columns)
  local input = self:add_activation(name, rows, columns, self.dtype)
  input.scale = self.dtype ~= "bf16" and ACTIVATION_SCALE or nil
  return input
end

-- The output of a layer's product. Only a chip of the 950's generation converts integer sums to bf16.
function tensors:add_output(name, rows, columns)
  local keeps_integers = self.dtype == "i8" and hw.vector_register_bytes == 0
  return self:add_activation(name, rows, columns, keeps_integers and "i32" or "bf16")
end

-- A row-major parameter whose values are `offset + scale * code`.
function tensors:add_parameter(buffer_name, name, rows, columns, dtype, offset, scale)
  local generate = tensors.create_generator(name)
  local tensor = self:add(matrix.new_unallocated(name, rows, columns, dtype), "weights", buffer_name)
  self.parameter_count = self.parameter_count + (rows + 0.0) * columns
  return self:set_values(tensor, function(index) return offset + scale * generate(index) end)
end

function tensors:add_gain(buffer_name, name, columns)
  return self:add_parameter(buffer_name, name, 1, columns, "bf16", 1, 1 / 32)
end

function tensors:add_bias(buffer_name, name, columns)
  return self:add_parameter(buffer_name, name, 1, columns, "f32", 0, 1 / 16)
end

-- Weights are packed offline, in the strips of columns that lib.gemm asks for.
local function get_strip_pitch(weights, column)
  return matrix.padded(matrix.bytes(weights.dtype, math.min(weights.strip_width, weights.columns - column)))
end

local function get_packed_address(weights, row, column)
  return weights.base + weights.rows * matrix.bytes(weights.dtype, column) + row * get_strip_pitch(weights, column)
end

local function pack_weights(weights, strip_width)
  weights.strip_width = strip_width
  for first = 0, weights.get_value and weights.columns - 1 or -1, strip_width do
    local width = get_strip_pitch(weights, first) // matrix.bytes(weights.dtype, 1)
    fill(weights:at(0, first), weights.rows * width, weights.dtype, function(index)
      local column = first + index % width
      return column < weights.columns and weights.get_value(index // width, column) or 0
    end)
  end
end

-- A matrix of `k` by `n` for each of `group_count` experts, stacked. Its products must be multiplied by any `scale`.
-- With `transposed_name`, the codes are those of that row-major parameter, transposed.
function tensors:add_weights(buffer_name, name, k, n, options)
  local dtype, rows = options.dtype or self.dtype, (options.group_count or 1) * k
  local weights = self:add(matrix.new_unallocated(name, rows, n, dtype), "weights", buffer_name)
  weights.at, weights.pack = get_packed_address, pack_weights
  local unit = 2.0 ^ -math.floor(math.log(CODE_DEVIATION * math.sqrt(k), 2) + 0.5) -- keeps the variance near 1
  weights.scale = dtype ~= "bf16" and unit / ACTIVATION_SCALE or nil
  local generate, factor = tensors.create_generator(options.transposed_name or name), weights.scale and 1 or unit
  weights.get_value = self.has_values and function(row, column)
    return factor * generate(options.transposed_name and column * k + row or row * n + column)
  end
  if not options.transposed_name then self.parameter_count = self.parameter_count + (rows + 0.0) * n end
  return weights
end

local function allocate_buffers(buffers)
  for _, buffer in ipairs(buffers) do
    local base = gm(buffer.name, math.tointeger(buffer.bytes))
    for tensor, offset in pairs(buffer.offsets) do tensor.base = base + math.tointeger(offset) end
  end
end

-- Allocates and initializes every tensor. `description` names the model in the error if they do not fit.
function tensors:allocate(description)
  local fits, cause = pcall(allocate_buffers, self.buffers)
  if not fits then
    local bytes = self.bytes
    error(("%s does not fit in the chip's memory: it needs %.1f GiB of weights, %.1f GiB of KV cache and %.1f GiB of "
      .. "activations (%s)"):format(description, bytes.weights / GIB, bytes.kv_cache / GIB, bytes.activations / GIB,
      cause:match("^.-:%d+: ([^\n]*)") or cause), 0)
  end
  for tensor, get_value in pairs(self.initializers) do
    fill(tensor.base, tensor.rows * tensor.columns, tensor.dtype, get_value)
  end
end

return tensors
