-- The routing of a mixture of experts: top-k gates, and the copies of tokens to and from the experts' rows.
local operators = require "lib.llm.operators"
local tiling = require "lib.llm.tiling"

local experts = {}
experts.__index = experts

function experts.new(step)
  local model, store, token_count = step.model, step.tensors, step.token_count
  local row_count = token_count * model.experts_per_token
  return setmetatable({
    step = step, model = model, row_count = row_count,
    -- A shared expert's gate is one more column of the router.
    logits = store:add_activation("router_logits", token_count,
      model.expert_count + (model.shared_expert_size and 1 or 0), "f32"),
    gates = store:add_activation("gates", token_count, model.expert_count, "f32"),
    inputs = store:add_input("expert_inputs", row_count, model.hidden_size),
    output = store:add_activation("expert_mixture", token_count, model.hidden_size, "bf16"),
  }, experts)
end

-- Writes each token's gates: the softmax of its logits for the k best experts, and 0 for the others.
function experts:select_experts()
  local count = self.model.expert_count
  return tiling.run_kernel {
    rows = self.gates.rows, columns = count, tile_columns = count,
    tiles = { gates = 4 }, scratch = { unselected = 4, temporary = 4, zeros = 4, mask = 1 },
    load = function(ub, tile) tiling.load_tile(ub.gates, self.logits, tile) end,
    compute = function(ub, tile)
      local gates, by_row, per_row = ub.gates, { rows = tile.rows }, { rows = tile.rows, per_row = true }
      local function subtract_maximum(dst, src)
        vreduce_max(ub.row_values, src, count, "f32", by_row); smem_bar()
        vsub(dst, src, ub.row_values, count, "f32", per_row); smem_bar()
      end
      subtract_maximum(gates, gates)
      vexp(gates, gates, count, "f32", by_row); smem_bar()
      vcopy(ub.unselected, gates, count, "f32", by_row)
      vdup(ub.zeros, 0, count, "f32", by_row); smem_bar()
      for _ = 1, self.model.experts_per_token do
        subtract_maximum(ub.temporary, ub.unselected)
        vcmps(ub.mask, ub.temporary, "<", 0, count, "f32", by_row); smem_bar()
        vsel(ub.unselected, ub.mask, ub.unselected, ub.zeros, count, "f32", by_row); smem_bar()
      end
      vsub(ub.temporary, gates, ub.unselected, count, "f32", by_row); smem_bar()
      local summed = self.model.normalizes_gates and ub.temporary or gates
      vreduce_sum(ub.row_values, summed, count, "f32", by_row); smem_bar()
      vdiv(gates, ub.temporary, ub.row_values, count, "f32", per_row); smem_bar()
    end,
    store = function(ub, tile) tiling.store_tile(self.gates, ub.gates, tile) end,
  }
end

function experts:read_choices(token)
  local ranking, gates = {}, {}
  for expert = 0, self.model.expert_count - 1 do
    ranking[expert + 1], gates[expert] = expert, peek(self.gates:at(token, expert), "f32")
  end
  table.sort(ranking, function(a, b) return gates[a] > gates[b] end)
  return ranking
end

-- Moves k uniformly random experts to the front of `ranking`.
local function draw_choices(ranking, k)
  for rank = 1, k do
    local other = math.random(rank, #ranking)
    ranking[rank], ranking[other] = ranking[other], ranking[rank]
  end
  return ranking
end

-- Sorts the tokens by expert, on the host and in no simulated time. Choice `token * k + rank` has its expert in
-- `self.choices` and its row in `self.rows`. Without values the choices are random, and the same in every layer.
function experts:sort_tokens()
  local has_values, k = self.step.tensors.has_values, self.model.experts_per_token
  if self.segments and not has_values then return end
  local choices, counts, ranking = {}, {}, {}
  for expert = 0, self.model.expert_count - 1 do counts[expert], ranking[expert + 1] = 0, expert end
  for token = 0, self.step.token_count - 1 do
    table.move(has_values and self:read_choices(token) or draw_choices(ranking, k), 1, k, token * k, choices)
  end
  for index = 0, self.row_count - 1 do counts[choices[index]] = counts[choices[index]] + 1 end
  local next_rows, row = {}, 0
  self.choices, self.rows, self.segments = choices, {}, {}
  for expert = 0, self.model.expert_count - 1 do
    if counts[expert] > 0 then table.insert(self.segments, { group = expert, row = row, rows = counts[expert] }) end
    next_rows[expert], row = row, row + counts[expert]
  end
  for index = 0, self.row_count - 1 do
    local expert = choices[index]
    self.rows[index], next_rows[expert] = next_rows[expert], next_rows[expert] + 1
  end
end

-- Copies each row of `input` to the rows of its experts.
function experts:dispatch_tokens(input)
  local k = self.model.experts_per_token
  self:sort_tokens()
  return tiling.run_kernel {
    rows = input.rows, columns = input.columns, tile_columns = input.columns,
    tiles = { rows = tiling.get_element_bytes(input) },
    load = function(ub, tile) tiling.load_tile(ub.rows, input, tile) end,
    store = function(ub, tile)
      for index = 0, tile.rows * k - 1 do
        copy(self.inputs:at(self.rows[tile.row * k + index], 0), ub.rows + index // k * input.pitch, input.pitch)
      end
    end,
  }
end

-- Sums each token's rows of `product` by their gates, and its row of any `shared_product` by a sigmoid gate.
function experts:combine_outputs(product, shared_product)
  local k, count, size = self.model.experts_per_token, self.model.expert_count, tiling.get_element_bytes(product.output)
  return tiling.run_kernel {
    rows = self.output.rows, columns = self.output.columns, max_rows = 1,
    tiles = { routed = k * size, shared = size }, scratch = { values = 4, terms = 4 * k },
    fixed = { gates = 4 * count, shared_gate = 4 },
    load = function(ub, tile)
      copy(ub.gates, self.gates:at(tile.row, 0), 4 * count)
      for rank = 0, k - 1 do
        copy(ub.routed + rank * size * tile.columns, product.output:at(self.rows[tile.row * k + rank], tile.column),
          size * tile.columns)
      end
      if not shared_product then return end
      copy(ub.shared_gate, self.logits:at(tile.row, count), 4)
      tiling.load_tile(ub.shared, shared_product.output, tile)
    end,
    compute = function(ub, tile)
      local columns, per_row = tile.columns, { per_row = true }
      if shared_product then
        operators.compute_sigmoid_denominator(ub.row_values, ub.shared_gate, 1, 1)
        tiling.widen_product(ub.values, ub.shared, shared_product, tile)
        vdiv(ub.values, ub.values, ub.row_values, columns, "f32", per_row); smem_bar()
      else
        vdup(ub.values, 0, columns, "f32")
      end
      tiling.widen_product(ub.terms, ub.routed, product, { rows = k, columns = columns })
      for rank = 0, k - 1 do
        local term = ub.terms + rank * 4 * columns
        vmul(term, term, ub.gates + 4 * self.choices[tile.row * k + rank], columns, "f32", per_row); smem_bar()
        vadd(ub.values, ub.values, term, columns, "f32"); smem_bar()
      end
      tiling.narrow_tile(ub.shared, ub.values, self.output, tile)
    end,
    store = function(ub, tile) tiling.store_tile(self.output, ub.shared, tile) end,
  }
end

return experts
