-- RoPE, and attention over a paged KV cache with grouped heads, a causal mask and an optional sliding window.
local attention = require "lib.attention"
local kv_cache = require "lib.llm.kv_cache"
local operators = require "lib.llm.operators"
local tiling = require "lib.llm.tiling"

local self_attention = {}
self_attention.__index = self_attention

local TILE, MAX_SPLITS, MASKED = attention.TILE, 16, -1e30

local function ceil_div(a, b) return (a + b - 1) // b end

-- Each row has the cosines of a position, and then its sines.
local function add_rope_table(step)
  local d, theta = step.model.head_size, step.model.rope_theta
  return step.tensors:set_values(step.tensors:add_activation("rope_table", step.context, d, "bf16"), function(index)
    local angle = index // d * theta ^ (-2 * (index % (d // 2)) / d)
    return index % d < d // 2 and math.cos(angle) or math.sin(angle)
  end)
end

function self_attention.new(step)
  local model, store = step.model, step.tensors
  local self = setmetatable({ step = step, model = model, cache = kv_cache.new(step), masks = {} }, self_attention)
  local width = model.head_count * model.head_size
  self.rope_table = add_rope_table(step)
  self.queries = store:add_activation("queries", step.token_count, width, "bf16")
  self.output = store:add_input("attention_output", step.token_count, width)
  self.workspace = store:add_activation("attention_workspace", hw.blocks, attention.WORKSPACE_BYTES_PER_BLOCK, "i8")
  -- A decode step with fewer KV heads than blocks also splits the keys among blocks, and then merges the results.
  self.max_splits = step.new_tokens > 1 and 1 or math.min(MAX_SPLITS, hw.blocks // (step.batch * model.kv_head_count))
  if self.max_splits > 1 then
    self.splits = store:add_activation("attention_splits", 2 * self.max_splits * step.batch, width, "f32")
  end
  return self
end

-- Adds the masks that a prefill with `window` needs, by the distance in tiles from the keys to the queries.
function self_attention:add_masks(window)
  if self.masks[window] or self.step.new_tokens == 1 then return end
  local masks, store = {}, self.step.tensors
  for tile_distance = 0, ceil_div(self.step.context, TILE) - 1 do
    local distance = tile_distance * TILE
    if distance == 0 or window < self.step.context and distance - TILE < window - 1 and distance + TILE > window then
      local mask = store:add_activation(("mask_%d_%d"):format(window, tile_distance), TILE, TILE, "f32")
      masks[distance] = store:set_values(mask, function(index)
        local age = distance + index // TILE - index % TILE
        return age >= 0 and age < window and 0 or MASKED
      end)
    end
  end
  self.masks[window] = masks
end

-- Calls `visit(row_in_tile, count, sequence, position)` for the tile's tokens of each sequence.
function self_attention:visit_sequences(tile, visit)
  local new_tokens, row = self.step.new_tokens, 0
  while row < tile.rows do
    local offset = (tile.row + row) % new_tokens
    local count = math.min(tile.rows - row, new_tokens - offset)
    visit(row, count, (tile.row + row) // new_tokens, self.step.context - new_tokens + offset)
    row = row + count
  end
end

function self_attention:load_angles(dst, tile)
  local angles = self.rope_table
  if self.step.new_tokens == 1 then
    return copy(dst, angles:at(angles.rows - 1, 0), angles.pitch, { bursts = tile.rows, src_stride = 0 })
  end
  self:visit_sequences(tile, function(row, count, _, position)
    copy(dst + row * angles.pitch, angles:at(position, 0), count * angles.pitch)
  end)
end

-- Rotates each element of a row's first half with its counterpart in the second.
local function rotate_rows(ub, tile)
  local half, pitch = tile.columns // 2, 4 * tile.columns
  local halves = { rows = tile.rows, dst_stride = pitch, a_stride = pitch, b_stride = pitch }
  local low, high, cosines, sines = ub.values, ub.values + 4 * half, ub.wide_angles, ub.wide_angles + 4 * half
  vcast(ub.wide_angles, ub.angles, tile.columns, "f32", "bf16", { rows = tile.rows }); smem_bar()
  vmul(ub.temporary, high, sines, half, "f32", halves)
  vmul(ub.temporary + 4 * half, low, sines, half, "f32", halves); smem_bar()
  vmul(low, low, cosines, half, "f32", halves)
  vmul(high, high, cosines, half, "f32", halves); smem_bar()
  vsub(low, low, ub.temporary, half, "f32", halves)
  vadd(high, high, ub.temporary + 4 * half, half, "f32", halves); smem_bar()
end

-- Normalizes and rotates the queries and keys of the QKV `product`, and appends keys and values to the cache.
function self_attention:apply_rope(layer, product)
  local model, d = self.model, self.model.head_size
  local function get_part(tile)
    local head = tile.column // d - model.head_count
    return head < 0 and "queries" or head < model.kv_head_count and "keys" or "values", head % model.kv_head_count
  end
  return tiling.run_kernel {
    rows = product.output.rows, columns = product.output.columns, tile_columns = d,
    tiles = { head = tiling.get_element_bytes(product.output), angles = 2 }, vectors = { gain = 2, bias = 4 },
    scratch = { values = 4, temporary = 4, wide_angles = 4 },
    load = function(ub, tile)
      local part = get_part(tile)
      tiling.load_tile(ub.head, product.output, tile)
      if product.bias then tiling.load_vector(ub.bias, product.bias, tile) end
      if layer.head_gains[part] then tiling.load_vector(ub.gain, layer.head_gains[part], tile, 0) end
      if part ~= "values" then self:load_angles(ub.angles, tile) end
    end,
    compute = function(ub, tile)
      local part = get_part(tile)
      tiling.widen_product(ub.values, ub.head, product, tile, ub.bias)
      if layer.head_gains[part] then operators.normalize_rows(ub, tile, model.epsilon) end
      if part ~= "values" then rotate_rows(ub, tile) end
      tiling.narrow_tile(ub.head, ub.values, self.queries, tile)
    end,
    store = function(ub, tile)
      local part, head = get_part(tile)
      if part == "queries" then return tiling.store_tile(self.queries, ub.head, tile) end
      local tensor = layer.cache[part]
      self:visit_sequences(tile, function(row, count, sequence, position)
        self.cache:visit_pages(tile.core, tensor, sequence, head, position, count, function(address, offset, length)
          copy(address, ub.head + (row + offset) * 2 * d, length * 2 * d)
        end)
      end)
    end,
  }
end

-- Returns a job with the fields that both phases share. Its first query is `head` of the token `row`.
function self_attention:create_job(core, layer, sequence, row, head)
  local d, kv_head = self.model.head_size, head // self.model.group_size
  return {
    queries = self.queries:at(row, head * d),
    output = self.output:at(row, head * d), output_dtype = self.output.dtype, output_scale = self.output.scale,
    load = function(dst, part, first, count)
      self.cache:visit_pages(core, layer.cache[part], sequence, kv_head, first, count, function(address, offset, length)
        copy(dst + offset * 2 * d, address, length * 2 * d, { layout = "nz" })
      end)
    end,
  }
end

-- A job is a tile of tokens of one head. The longest jobs come first, which balances the blocks.
function self_attention:plan_prefill(layer)
  local context, head_count = self.step.context, self.model.head_count
  local max_rows = attention.fit_rows()
  local tile_count, jobs_per_tile = ceil_div(context, max_rows), self.step.batch * head_count
  return tile_count * jobs_per_tile, function(index, core)
    local position = (tile_count - 1 - index // jobs_per_tile) * max_rows
    local sequence = index % jobs_per_tile // head_count
    local job = self:create_job(core, layer, sequence, sequence * context + position, index % head_count)
    job.rows = math.min(max_rows, context - position)
    job.query_pitch, job.output_pitch = self.queries.pitch, self.output.pitch
    job.first_key = math.max(0, position - layer.window + 1) // TILE * TILE
    job.key_count = position + job.rows - job.first_key
    job.get_mask = function(first_key)
      local mask = self.masks[layer.window][position // TILE * TILE - first_key]
      return mask and mask:rows_from(position % TILE, job.rows)
    end
    return job
  end
end

-- Returns the number of parts into which the keys are split, and the keys in each.
function self_attention:count_splits(layer)
  local keys_per_split = ceil_div(layer.window, math.max(1, self.max_splits) * TILE) * TILE
  return ceil_div(layer.window, keys_per_split), keys_per_split
end

-- A job is the query heads that share a KV head, so that it is loaded once.
function self_attention:plan_decode(layer)
  local model, step = self.model, self.step
  local split_count, keys_per_split = self:count_splits(layer)
  return step.batch * model.kv_head_count * split_count, function(index, core)
    local split, group = index % split_count, index // split_count
    local sequence, head = group // model.kv_head_count, group % model.kv_head_count * model.group_size
    local job = self:create_job(core, layer, sequence, sequence, head)
    job.rows, job.query_pitch = model.group_size, 2 * model.head_size
    job.output_pitch = tiling.get_element_bytes(self.output) * model.head_size
    job.first_key = step.context - layer.window + split * keys_per_split
    job.key_count = math.min(keys_per_split, step.context - job.first_key)
    if split_count > 1 then
      job.output = self.splits:at(2 * (sequence * split_count + split), head * model.head_size)
      job.log_sums = job.output + self.splits.pitch
      job.output_pitch, job.output_dtype, job.output_scale = 4 * model.head_size, "f32", nil
    end
    return job
  end
end

function self_attention:attend(layer)
  local is_prefill = self.step.new_tokens > 1
  local kernel = attention.new {
    dtype = "bf16", d = self.model.head_size, workspace = self.workspace.base, has_masks = is_prefill,
    max_rows = is_prefill and attention.fit_rows() or (self.model.group_size + 1) // 2 * 4,
    allocate = tiling.create_allocator(true),
  }
  return kernel:run((is_prefill and self.plan_prefill or self.plan_decode)(self, layer))
end

-- The mean of the splits' outputs, each weighted by its softmax denominator.
function self_attention:merge_splits(layer)
  local split_count, d = self:count_splits(layer), self.model.head_size
  local function reduce_splits(operation, dst, src)
    vcopy(dst, src, d, "f32"); smem_bar()
    for split = 1, split_count - 1 do operation(dst, dst, src + split * 8 * d, d, "f32"); smem_bar() end
  end
  return tiling.run_kernel {
    rows = self.output.rows, columns = self.output.columns, tile_columns = d, max_rows = 1,
    tiles = { splits = 8 * split_count, output = 2 }, scratch = { values = 4, temporary = 4 },
    load = function(ub, tile)
      copy(ub.splits, self.splits:at(2 * tile.row * split_count, tile.column), 4 * d,
        { bursts = 2 * split_count, src_stride = self.splits.pitch })
    end,
    compute = function(ub, tile)
      local outputs, weights = ub.splits, ub.splits + 4 * d
      local function get_strides(b_stride)
        return { rows = split_count, dst_stride = 8 * d, a_stride = 8 * d, b_stride = b_stride }
      end
      reduce_splits(vmax, ub.temporary, weights)
      vsub(weights, weights, ub.temporary, d, "f32", get_strides(0)); smem_bar()
      vexp(weights, weights, d, "f32", get_strides()); smem_bar()
      vmul(outputs, outputs, weights, d, "f32", get_strides(8 * d)); smem_bar()
      reduce_splits(vadd, ub.values, outputs)
      reduce_splits(vadd, ub.temporary, weights)
      vdiv(ub.values, ub.values, ub.temporary, d, "f32"); smem_bar()
      tiling.narrow_tile(ub.output, ub.values, self.output, tile)
    end,
    store = function(ub, tile) tiling.store_tile(self.output, ub.output, tile) end,
  }
end

return self_attention
