-- A paged KV cache in bf16. A page holds `page_tokens` tokens of one sequence, head after head. A table in GM, which
-- the kernels read, gives each sequence's pages; they are scattered, as in a server that has run for a while.
local matrix = require "lib.matrix"
local tensors = require "lib.llm.tensors"

local kv_cache = {}
kv_cache.__index = kv_cache

local PAGE_STEP = 2147483647 -- a prime above any page count, so that multiplying by it permutes the pages

-- `step` has `model`, `batch`, `context`, `new_tokens` for each sequence, `page_tokens` and `tensors`.
function kv_cache.new(step)
  local pages_per_sequence = (step.context + step.page_tokens - 1) // step.page_tokens
  local self = setmetatable({ step = step, page_count = step.batch * pages_per_sequence }, kv_cache)
  self.page_table = step.tensors:add_activation("page_table", step.batch, pages_per_sequence, "i32")
  step.tensors:set_values(self.page_table, function(index) return self:get_page(index) end, true)
  return self
end

function kv_cache:get_page(table_index) return table_index * PAGE_STEP % self.page_count end

-- Returns a layer's `keys` and `values`.
function kv_cache:add_layer(layer_name)
  local step, layer = self.step, {}
  local rows = self.page_count * step.model.kv_head_count * step.page_tokens
  for _, part in ipairs { "keys", "values" } do
    local tensor = matrix.new_unallocated(layer_name .. "." .. part, rows, step.model.head_size, "bf16")
    layer[part] = step.tensors:add(tensor, "kv_cache", layer_name .. ".kv_cache")
  end
  return layer
end

function kv_cache:get_address(tensor, page, head, position)
  local page_tokens = self.step.page_tokens
  return tensor:at((page * self.step.model.kv_head_count + head) * page_tokens + position % page_tokens, 0)
end

-- Returns a page number. A program loads each entry once: the checker would watch repeated loads as a poll.
function kv_cache:load_page(core, sequence, index)
  local address = self.page_table:at(sequence, index)
  core.pages = rawget(core, "pages") or {}
  core.pages[address] = core.pages[address] or ld(address, "i32")
  return core.pages[address]
end

-- Calls `visit(address, offset, count)` for each part of a range of positions that lies in one page.
function kv_cache:visit_pages(core, tensor, sequence, head, first, count, visit)
  local position, page_tokens = first, self.step.page_tokens
  while position < first + count do
    local page = self:load_page(core, sequence, position // page_tokens)
    local length = math.min(first + count - position, page_tokens - position % page_tokens)
    visit(self:get_address(tensor, page, head, position), position - first, length)
    position = position + length
  end
end

-- Gives pseudo-random values, indexed by sequence, position, head and element, to the tokens that precede the step.
function kv_cache:fill_history(layer)
  local step, head_count, d = self.step, self.step.model.kv_head_count, self.step.model.head_size
  for _, tensor in pairs(layer) do
    local generate, index = tensors.create_generator(tensor.name), 0
    for sequence = 0, step.batch - 1 do
      for position = 0, step.context - step.new_tokens - 1 do
        local page = self:get_page(sequence * self.page_table.columns + position // step.page_tokens)
        for head = 0, head_count - 1 do
          local address = self:get_address(tensor, page, head, position)
          fill(address, d, "bf16", function(i) return generate(index + i) / 4 end)
          index = index + d
        end
      end
    end
  end
end

return kv_cache
