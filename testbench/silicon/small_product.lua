-- C = A x B in bf16, both row-major. Tiles of 256 x 256 are assigned to the cube cores round-robin.
local matrix = require "lib.matrix"
local slots = require "lib.slots"

local m, k = param("m", 1024, "rows of A", { min = 1 }), param("k", 2048, "columns of A", { min = 256 })
local n = param("n", 4096, "columns of B", { min = 1 })
local buffers = param("buffers", 2, "of each operand, in L1 and in L0", { min = 1, max = 2 })

local TILE, step, panel_k = 256, 128 // buffers, math.min(k, 512 // buffers)
local a, b, c = matrix.new("A", m, k, "bf16"), matrix.new("B", k, n, "bf16"), matrix.new("C", m, n, "bf16")
local in_l1, step_bytes = { L1, 2 * TILE * panel_k }, 2 * TILE * step
local panel_slots = slots.new { from = MTE2, to = MTE1, count = buffers, memory = { a = in_l1, b = in_l1 } }
local step_slots = slots.new {
  from = MTE1, to = M, count = buffers, memory = { a_step = { L0A, step_bytes }, b_step = { L0B, step_bytes } },
}
local sum_slots = slots.new { from = M, to = FIX, count = 1, memory = { sums = { L0C, 4 * TILE * TILE } } }

local function load_panel(panel, tile, first_k)
  copy(panel.a, a:at(tile.top, first_k), 2 * panel_k, { bursts = tile.rows, src_stride = a.pitch, layout = "nz" })
  copy(panel.b, b:at(first_k, tile.left), 2 * tile.columns, { bursts = panel_k, src_stride = b.pitch, layout = "nz" })
end

local function load_step(l0, panel, tile, offset)
  copy(l0.a_step, panel.a + 2 * offset * tile.rows, 2 * step * tile.rows)
  copy(l0.b_step, panel.b + 2 * offset * tile.columns, 2 * step * tile.columns)
end

local function multiply_step(l0, sums, tile, accumulate)
  mmad(sums, l0.a_step, l0.b_step, tile.rows, tile.columns, step, "bf16", { accumulate = accumulate })
  if (tile.rows // 16) * (tile.columns // 16) < 10 then pipe_barrier(M) end
end

local function store_tile(slot, tile)
  copy(c:at(tile.top, tile.left), slot.sums, 4 * tile.columns,
    { bursts = tile.rows, dst_stride = c.pitch, cast = "bf16" })
end

local tiles_across = (n + TILE - 1) // TILE
launch { blocks = hw.blocks, aic = function(core)
  local panels, steps, sums = panel_slots:open(), step_slots:open(), sum_slots:open()
  local function multiply_panel(panel, slot, tile, first_k)
    for offset = 0, panel_k - 1, step do
      steps:fill(load_step, panel, tile, offset)
      steps:use(multiply_step, slot.sums, tile, first_k + offset > 0)
    end
  end
  local function compute_tile(slot, tile)
    for first_k = 0, k - 1, panel_k do
      panels:fill(load_panel, tile, first_k)
      panels:use(multiply_panel, slot, tile, first_k)
    end
  end
  for index = core.index, (m + TILE - 1) // TILE * tiles_across - 1, core.count do
    local top, left = index // tiles_across * TILE, index % tiles_across * TILE
    local tile = { top = top, left = left, rows = math.min(TILE, m - top), columns = math.min(TILE, n - left) }
    sums:fill(compute_tile, tile)
    sums:use(store_tile, tile)
  end
  panels:close()
  steps:close()
  sums:close()
end }
