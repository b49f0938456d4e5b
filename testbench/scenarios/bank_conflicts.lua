-- UB bank conflicts: the same vector work at conflicting addresses, and with one block of padding.
local rows = param("rows", 128, "rows of a tile of 256 B rows; a multiple of 16", { min = 16, max = 128 })

local BLOCK, ROW, ELEMENTS = 32, 256, 128
local KINDS = { "read_read", "write_write", "read_write" }
local SPACING = 64 << 10 -- operands this far apart start in the same group of banks
local a, b, out = UB, UB + SPACING, UB + 2 * SPACING

local function get_conflict_cycles()
  local cycles = 0
  for _, kind in ipairs(KINDS) do cycles = cycles + stat("vector." .. kind .. "_cycles") end
  return cycles
end

local function measure_cycles(name, work)
  work() -- a warm-up, which fetches the code
  pipe_barrier(ALL)
  local start, conflict_cycles = cycles(), get_conflict_cycles()
  work()
  pipe_barrier(ALL)
  report(name .. "_cycles", cycles() - start)
  report(name .. "_lost", get_conflict_cycles() - conflict_cycles)
end

-- Converts rows to columns of blocks, as the cube's fractal layout requires.
local function scatter_blocks(column_bytes)
  vcopy(out, a, ELEMENTS, "f16", { rows = rows, dst_block_stride = column_bytes, dst_stride = BLOCK })
end

local function gather_blocks(column_bytes)
  vcopy(out, a, ELEMENTS, "f16", { rows = rows, a_block_stride = column_bytes, a_stride = BLOCK })
end

launch { blocks = 1, subs = 1, aiv = function()
  vdup(a, 0, (SPACING + (rows + 1) * ROW) // 2, "f16") -- defines both sources
  pipe_barrier(ALL)
  measure_cycles("scatter", function() scatter_blocks(rows * BLOCK) end)
  measure_cycles("padded_scatter", function() scatter_blocks((rows + 1) * BLOCK) end)
  measure_cycles("gather", function() gather_blocks(rows * BLOCK) end)
  measure_cycles("padded_gather", function() gather_blocks((rows + 1) * BLOCK) end)
  measure_cycles("add", function() vadd(out, a, b, rows * ELEMENTS, "f16") end)
  measure_cycles("padded_add", function() vadd(out, a, b + ROW, rows * ELEMENTS, "f16") end)
end }
