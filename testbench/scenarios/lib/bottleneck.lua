-- Measures tasks, and names the pipe that limits them.
local bottleneck = {}

local PIPES = {
  { kind = "aic", module = "matrix", label = "cube" },
  { kind = "aic", module = "mte1", label = "loads from L1" },
  { kind = "aic", module = "mte2", label = "loads" },
  { kind = "aic", module = "fix", label = "stores" },
  { kind = "aiv", module = "vector", label = "vector" },
  { kind = "aiv", module = "mte2", label = "loads" },
  { kind = "aiv", module = "mte3", label = "stores" },
}

-- The busy cycles of each of PIPES are at its index.
local function read_counters()
  local counters = { dram_bytes = stat("dram.read_bytes"), loaded_bytes = stat("mte.read_bytes") }
  for index, pipe in ipairs(PIPES) do
    counters[index] = stat(("*.%s*.%s.busy_cycles"):format(pipe.kind, pipe.module))
  end
  return counters
end

-- Calls `run_task(...)`, which returns the task's ns, and its counts of cube cores and of vector cores. Returns the
-- task's usage: a table of numbers, which can be added to those of other tasks.
function bottleneck.measure(run_task, ...)
  local before = read_counters()
  local ns, cube_core_count, vector_core_count = run_task(...)
  local usage = { ns = ns, task_count = 1, aic = cube_core_count, aiv = vector_core_count or 0 }
  for key, value in pairs(read_counters()) do usage[key] = value - before[key] end
  return usage
end

-- Names the busiest pipe of the active cores, or "launch" if empty tasks of `launch_ns` take longer than its work.
function bottleneck.describe(usage, launch_ns)
  local label, max_ns, kind = "launch", usage.task_count * launch_ns, usage.aic > 0 and "aic" or "aiv"
  for index, pipe in ipairs(PIPES) do
    local core_count = usage[pipe.kind] / usage.task_count
    local busy_ns = core_count > 0 and usage[index] / (core_count * hw.clock_ghz) or 0
    if busy_ns > max_ns then label, max_ns, kind = pipe.label, busy_ns, pipe.kind end
  end
  if label == "loads" then
    label = ("loads, %.0f%% from DRAM"):format(100 * math.min(1, usage.dram_bytes / usage.loaded_bytes))
  end
  return ("%s: %.0f%% of the time, on %.0f of %d %s cores"):format(label, 100 * max_ns / usage.ns,
    usage[kind] / usage.task_count, kind == "aic" and hw.blocks or hw.blocks * hw.subs,
    kind == "aic" and "cube" or "vector")
end

return bottleneck
