-- Transposes a square f32 matrix in SIMT mode, through tiles of 32 x 32 in UB.
local launch_grid = require "grid"

local side = param("side", 1024, "rows, and columns; a multiple of 64", { min = 64 })
local pitch = param("pitch", 32, "elements in a row of a tile; at 32, a column has bank conflicts", { min = 32 })
local grid = param("grid", 2 * hw.blocks, "blocks", { min = 1 })
local tiles = param("tiles", 1, "that a block transposes at once, each with 1024 threads", { min = 1, max = 2 })
local buffers = param("buffers", 1, "of tiles; two alternate, and save a barrier", { min = 1, max = 2 })
local dma = param("dma", false, "MTE2 and MTE3 move the tiles, and the threads access only UB")

local TILE = 32
local row_tiles = side // TILE
local tile_count, threads = row_tiles * row_tiles, { TILE, TILE * tiles }
local x, y = gm("x", 4 * side * side), gm("y", 4 * side * side)

-- Returns a thread's tile within its block, and its row in that tile.
local function locate_thread()
  if tiles == 1 then return 0, threadIdx.y end
  return threadIdx.y >> 5, threadIdx.y & (TILE - 1)
end

local function run_with_threads()
  -- The vendor's kernel takes its sizes as arguments, and so needs a division at run time.
  local kernel = simt({ "f32*", "f32*", "i32", "i32" }, function(from, to, width, tiles_across)
    local tile, lane = shared("tile", buffers * tiles * TILE * pitch, "f32"), threadIdx.x
    local own_tile, row = locate_thread()
    local my = variables { first_row = own_tile * TILE }
    for_(blockIdx.x * tiles + own_tile, tile_count - 1, gridDim.x * tiles, function(index)
      local tile_row = index // tiles_across
      local top, left = tile_row * TILE, (index - tile_row * tiles_across) * TILE
      tile[(my.first_row + row) * pitch + lane] = from[(top + row) * width + left + lane]
      syncthreads()
      to[(left + row) * width + top + lane] = tile[(my.first_row + lane) * pitch + row]
      if buffers == 2 then
        my.first_row = my.first_row ~ tiles * TILE
      elseif grid * tiles < tile_count then
        syncthreads()
      end
    end)
  end)
  launch_grid(grid, function() fork(kernel, { threads = threads, args = { x, y, side, row_tiles } }) end)
end

local function run_with_dma()
  local input_bytes, output_bytes = 4 * TILE * pitch, 4 * TILE * TILE
  local inputs = alloc(UB, "inputs", buffers * tiles * input_bytes)
  local outputs = alloc(UB, "outputs", buffers * tiles * output_bytes)
  local kernel = simt({ "f32*", "f32*" }, function(from, to)
    local own_tile, row = locate_thread()
    local first_row = own_tile * TILE
    to[(first_row + row) * TILE + threadIdx.x] = from[(first_row + threadIdx.x) * pitch + row]
  end)
  local function transpose_tiles(first, buffer)
    local input, output = inputs + buffer * tiles * input_bytes, outputs + buffer * tiles * output_bytes
    -- With one buffer, a single mutex serializes the three pipes.
    wait_flag(buffers == 1 and MTE3 or V, MTE2, buffer)
    for index = first, first + tiles - 1 do
      copy(input + (index - first) * input_bytes, x + 4 * TILE * (index // row_tiles * side + index % row_tiles),
        4 * TILE, { bursts = TILE, src_stride = 4 * side, dst_stride = 4 * pitch })
    end
    set_flag(MTE2, V, buffer); wait_flag(MTE2, V, buffer)
    if buffers == 2 then wait_flag(MTE3, V, buffer) end
    fork(kernel, { threads = threads, args = { input, output } })
    if buffers == 2 then set_flag(V, MTE2, buffer) end
    set_flag(V, MTE3, buffer); wait_flag(V, MTE3, buffer)
    for index = first, first + tiles - 1 do
      copy(y + 4 * TILE * (index % row_tiles * side + index // row_tiles), output + (index - first) * output_bytes,
        4 * TILE, { bursts = TILE, dst_stride = 4 * side })
    end
    set_flag(MTE3, buffers == 1 and MTE2 or V, buffer)
  end
  local function apply_to_free_flags(operation)
    if buffers == 1 then return operation(MTE3, MTE2, 0) end
    for buffer = 0, 1 do operation(V, MTE2, buffer); operation(MTE3, V, buffer) end
  end
  launch_grid(grid, function(c)
    apply_to_free_flags(set_flag)
    for first = c.index * tiles, tile_count - 1, grid * tiles do
      transpose_tiles(first, first // (grid * tiles) % buffers)
    end
    apply_to_free_flags(wait_flag)
  end)
end

if dma then run_with_dma() else run_with_threads() end
