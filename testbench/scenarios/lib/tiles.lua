-- A double-buffered loop over tiles on a vector core.
local tiles = {}

--- Calls `load`, `compute` and `store` with (slot, first, count) for this core's share of `total` items, `step` at a
-- time. The slot is 0 or 1; MTE2, V and MTE3 take turns on it.
function tiles.run_pipeline(core, total, step, stages)
  local slot = 0
  set_flag(MTE3, MTE2, 0); set_flag(MTE3, MTE2, 1)
  for first = core.index * step, total - 1, core.count * step do
    local count = math.min(step, total - first)
    wait_flag(MTE3, MTE2, slot)
    stages.load(slot, first, count)
    set_flag(MTE2, V, slot); wait_flag(MTE2, V, slot)
    stages.compute(slot, first, count)
    set_flag(V, MTE3, slot); wait_flag(V, MTE3, slot)
    stages.store(slot, first, count)
    set_flag(MTE3, MTE2, slot)
    slot = 1 - slot
  end
  wait_flag(MTE3, MTE2, 0); wait_flag(MTE3, MTE2, 1)
end

--- Allocates a buffer in UB for each slot.
function tiles.allocate_slots(name, bytes)
  return { [0] = alloc(UB, name .. "0", bytes), alloc(UB, name .. "1", bytes) }
end

--- Returns the rows of a tile: at most `max_rows`, and no more than fit in UB beside `fixed_bytes`.
function tiles.fit_rows(max_rows, bytes_per_row, fixed_bytes)
  local rows = math.min(max_rows, (hw.ub_bytes - fixed_bytes) // bytes_per_row)
  assert(rows > 0, ("a row needs %d bytes of UB, which has %d"):format(bytes_per_row + fixed_bytes, hw.ub_bytes))
  return rows
end

return tiles
