-- C = A x B in f32 on an MLU, in five ways: the kernels of the published timings, and a double-buffered one.
--
-- With --chip mlu370x8 --set rows=524288 it is the published large case, and with rows=128 the small one.
chip "mlu370"
local matrix = require "lib.matrix"

local TILE, K, N = 128, 256, 128
local kernel = param("kernel", "double", "blocking, double, staged (through SRAM), scalar_nram or scalar_gdram")
local rows = param("rows", 16384, "rows of A and C: a multiple of 128, and for staged of 512", { min = 1 })
local max_tasks = param("tasks", 128, "the most tasks that share the tiles", { min = 1 })
local filled = param("filled", 8, "tiles of A that have values; zeros cost the host less", { min = 1 })

local A_BYTES, B_BYTES, C_BYTES = 4 * TILE * K, 4 * K * N, 4 * TILE * N
local SHAPE = { width = TILE, in_channels = K, out_channels = N }
local SCALAR_CYCLES = 4 -- a multiply and an add

local a, b, c = matrix.new("a", rows, K, "f32"), matrix.new("b", K, N, "f32"), matrix.new("c", rows, N, "f32")
local tiles = rows // TILE
local weights = alloc(WRAM, "weights", B_BYTES)

local function new_pair(memory, name, bytes)
  return { [0] = alloc(memory, name .. 0, bytes), alloc(memory, name .. 1, bytes) }
end
local input, output = new_pair(NRAM, "input", A_BYTES), new_pair(NRAM, "output", C_BYTES)

-- Returns the first index and the length of the range of `count` items that belongs to `task`.
local function get_range(task, count)
  local first = count * task.index // task.count
  return first, count * (task.index + 1) // task.count - first
end

local function make_tiled_task(program)
  assert(rows % TILE == 0, "rows must be a multiple of 128")
  return { type = "block", dim = math.min(max_tasks, tiles), core = program }
end

local kernels = {}

function kernels.blocking()
  return make_tiled_task(function(task)
    local first, count = get_range(task, tiles)
    memcpy(weights, b.base, B_BYTES)
    for tile = first, first + count - 1 do
      memcpy(input[0], a.base + tile * A_BYTES, A_BYTES)
      conv(output[0], input[0], weights, SHAPE, "f32")
      memcpy(c.base + tile * C_BYTES, output[0], C_BYTES)
    end
  end)
end

function kernels.double()
  return make_tiled_task(function(task)
    local first, count = get_range(task, tiles)
    memcpy_async(weights, b.base, B_BYTES)
    for i = 0, count + 1 do
      if i >= 2 then memcpy_async(c.base + (first + i - 2) * C_BYTES, output[i % 2], C_BYTES) end
      if i < count then memcpy_async(input[i % 2], a.base + (first + i) * A_BYTES, A_BYTES) end
      if i >= 1 and i <= count then conv(output[(i - 1) % 2], input[(i - 1) % 2], weights, SHAPE, "f32") end
      sync()
    end
  end)
end

-- A strip has a tile for each core. In step i, strip i enters SRAM, i - 1 enters NRAM, i - 2 is multiplied,
-- i - 3 returns to SRAM and i - 4 to GDRAM.
function kernels.staged()
  local cores = hw.cores_per_cluster
  assert(rows % (cores * TILE) == 0, "rows must be a multiple of " .. cores * TILE)
  local strips = tiles // cores
  local sram_in, sram_out = new_pair(SRAM, "shared_in", cores * A_BYTES), new_pair(SRAM, "shared_out", cores * C_BYTES)
  local function run_steps(task, work)
    local first, count = get_range({ index = task.job, count = task.jobs }, strips)
    for i = 0, count + 3 do
      work(function(stage) return i >= stage and i - stage < count and first + i - stage end)
      sync_cluster()
    end
  end
  return {
    type = "union1", dim = cores * math.max(1, math.min(max_tasks // cores, strips)),
    memcore = function(task)
      run_steps(task, function(get_strip)
        local load, store = get_strip(0), get_strip(4)
        if store then memcpy_async(c.base + store * cores * C_BYTES, sram_out[store % 2], cores * C_BYTES) end
        if load then memcpy_async(sram_in[load % 2], a.base + load * cores * A_BYTES, cores * A_BYTES) end
      end)
    end,
    core = function(task)
      memcpy_async(weights, b.base, B_BYTES)
      run_steps(task, function(get_strip)
        local load, compute, store = get_strip(1), get_strip(2), get_strip(3)
        if store then memcpy_async(sram_out[store % 2] + task.core * C_BYTES, output[store % 2], C_BYTES) end
        if load then memcpy_async(input[load % 2], sram_in[load % 2] + task.core * A_BYTES, A_BYTES) end
        if compute then conv(output[compute % 2], input[compute % 2], weights, SHAPE, "f32") end
      end)
    end,
  }
end

-- The sum stays in a register. Each other use of an array is a load or a store.
local function multiply_scalars(c_address, a_address, b_address)
  local to, left, right = array(c_address, "f32"), array(a_address, "f32"), array(b_address, "f32")
  for i = 0, rows * N - 1 do
    local row, column, sum = i // N, i % N, 0
    for k = 0, K - 1 do
      sum = sum + left[row * K + k] * right[k * N + column]
      busy(S, SCALAR_CYCLES)
    end
    to[i] = sum
  end
end

local function make_single_task(program)
  assert(rows <= TILE, "a scalar kernel takes at most 128 rows")
  return { type = "block", dim = 1, core = program }
end

function kernels.scalar_gdram()
  return make_single_task(function() multiply_scalars(c.base, a.base, b.base) end)
end

function kernels.scalar_nram()
  return make_single_task(function()
    memcpy(input[0], a.base, rows * a.pitch)
    memcpy(input[1], b.base, B_BYTES)
    multiply_scalars(output[0], input[0], input[1])
    memcpy(c.base, output[0], rows * c.pitch)
  end)
end

local task = assert(kernels[kernel], "kernel must be blocking, double, staged, scalar_nram or scalar_gdram")()

-- The tiles with values are spread from the first to the last.
b:randomise()
filled = math.max(1, math.min(filled, tiles))
local parts = {}
for i = 0, filled - 1 do
  local row = TILE * (math.max(tiles - 1, 0) * i // math.max(filled - 1, 1))
  parts[row] = a:rows_from(row, math.min(TILE, rows))
  parts[row]:randomise()
end

local ns = launch(task)

local checked = 0
for row, part in pairs(parts) do
  checked = checked + c:rows_from(row, part.rows):verify(function(i, j) return matrix.dot(part, b, i, j) end, 512)
end
report("kernel_ms", ns / 1e6)
report("tflops", 2 * rows * K * N / ns / 1000)
report("checked_elements", checked)
