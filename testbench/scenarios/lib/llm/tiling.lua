-- Runs a kernel over the tiles of a matrix on the vector cores, with double buffers in UB.
local casts = require "lib.casts"
local matrix = require "lib.matrix"
local tiles = require "lib.tiles"

local tiling = {}

local MAX_ROWS, COLUMN_GRANULE, MIN_TILE_ELEMENTS = 128, 256, 1024
local SIZE_FIELDS = {
  [UB] = "ub_bytes", [L1] = "l1_bytes", [L0A] = "l0a_bytes", [L0B] = "l0b_bytes", [L0C] = "l0c_bytes",
}

local function ceil_div(a, b) return (a + b - 1) // b end

-- Returns a function like `alloc` that starts at each memory's base, so that successive kernels reuse the memories.
function tiling.create_allocator(checks_capacity)
  local used_bytes = {}
  return function(memory, name, bytes)
    local offset, size_field = used_bytes[memory] or 0, SIZE_FIELDS[memory]
    used_bytes[memory] = offset + matrix.padded(bytes)
    if checks_capacity and offset + bytes > hw[size_field] then
      error(("the buffer %s ends at byte %d, but hw.%s is %d"):format(name, offset + bytes, size_field, hw[size_field]))
    end
    return memory + offset
  end
end

-- Returns the buffers of each slot, and their total size.
local function lay_out_buffers(kernel, rows, columns)
  local slots, allocate = { [0] = {}, {} }, tiling.create_allocator()
  local function add_buffers(sizes, is_shared, get_bytes)
    for name, size in pairs(sizes or {}) do
      slots[0][name] = allocate(UB, name, get_bytes(size))
      slots[1][name] = is_shared and slots[0][name] or allocate(UB, name, get_bytes(size))
    end
  end
  local function get_tile_bytes(size) return rows * matrix.padded(size * columns) end
  add_buffers(kernel.tiles, false, get_tile_bytes)
  add_buffers(kernel.scratch, true, get_tile_bytes)
  add_buffers(kernel.vectors, false, function(size) return size * columns end)
  add_buffers(kernel.fixed, false, function(bytes) return bytes end)
  add_buffers({ row_values = 4 }, true, function(size) return size * MAX_ROWS end)
  return slots, allocate(UB, "end", 0) - UB
end

local function count_ub_bytes(...) return select(2, lay_out_buffers(...)) end

-- Chooses tiles that fit in UB, and that are small enough to give every core one.
local function choose_tile_size(kernel)
  local elements = math.max(MIN_TILE_ELEMENTS, kernel.rows * kernel.columns // (hw.blocks * hw.subs))
  local columns, part_count = kernel.tile_columns, ceil_div(kernel.columns, elements)
  while not columns do
    local width = math.min(kernel.columns, ceil_div(kernel.columns, part_count * COLUMN_GRANULE) * COLUMN_GRANULE)
    if width <= COLUMN_GRANULE or count_ub_bytes(kernel, 1, width) <= hw.ub_bytes then columns = width end
    part_count = part_count + 1
  end
  local fixed_bytes, min_bytes = count_ub_bytes(kernel, 0, columns), count_ub_bytes(kernel, 1, columns)
  local max_rows = math.min(kernel.max_rows or MAX_ROWS, kernel.rows, math.max(1, elements // columns))
  return tiles.fit_rows(max_rows, min_bytes - fixed_bytes, fixed_bytes), columns
end

-- `kernel` has the matrix's `rows` and `columns`, optionally `tile_columns` and `max_rows` of a tile, and the stages
-- `load`, any `compute`, and `store`. Each gets `ub`, with the address of each buffer, and `tile`, with `row`, `rows`,
-- `column`, `columns` and its `core`. Four tables give the buffers' sizes by name:
--   tiles    bytes for each element of a tile, in each slot
--   scratch  the same, shared by the slots
--   vectors  bytes for each column, in each slot
--   fixed    bytes in each slot
-- `ub.row_values` holds an f32 for each row. Returns the time in ns, and the cube and vector cores used.
function tiling.run_kernel(kernel)
  local rows, columns = choose_tile_size(kernel)
  local slots, tiles_per_row = lay_out_buffers(kernel, rows, columns), ceil_div(kernel.columns, columns)
  local tile_count = ceil_div(kernel.rows, rows) * tiles_per_row
  local function get_tile(core, index)
    local row, column = index // tiles_per_row * rows, index % tiles_per_row * columns
    return { core = core, row = row, rows = math.min(rows, kernel.rows - row),
             column = column, columns = math.min(columns, kernel.columns - column) }
  end
  local blocks = math.min(hw.blocks, tile_count)
  local subs = tile_count > blocks and hw.subs or 1
  local ns = launch { blocks = blocks, subs = subs, aiv = function(core)
    tiles.run_pipeline(core, tile_count, 1, {
      load = function(slot, index) kernel.load(slots[slot], get_tile(core, index)) end,
      compute = function(slot, index)
        if kernel.compute then vf(function() kernel.compute(slots[slot], get_tile(core, index)) end) end
      end,
      store = function(slot, index) kernel.store(slots[slot], get_tile(core, index)) end,
    })
  end }
  return ns, 0, math.min(tile_count, blocks * subs)
end

function tiling.get_element_bytes(tensor) return matrix.bytes(tensor.dtype, 1) end

-- `column` replaces the tile's first column in `tensor`.
function tiling.load_tile(dst, tensor, tile, column)
  copy(dst, tensor:at(tile.row, column or tile.column), matrix.bytes(tensor.dtype, tile.columns),
    { bursts = tile.rows, src_stride = tensor.pitch })
end

-- Loads the tile's columns of a tensor of one row.
function tiling.load_vector(dst, tensor, tile, column)
  copy(dst, tensor:at(0, column or tile.column), matrix.bytes(tensor.dtype, tile.columns))
end

function tiling.store_tile(tensor, src, tile)
  copy(tensor:at(tile.row, tile.column), src, matrix.bytes(tensor.dtype, tile.columns),
    { bursts = tile.rows, dst_stride = tensor.pitch })
end

-- Converts a tile of a product's output to f32. `product` has the `output`, and any `scale` and `bias`; that bias must
-- be loaded at `bias`.
function tiling.widen_product(dst, src, product, tile, bias)
  local rows, columns = tile.rows, tile.columns
  vcast(dst, src, columns, "f32", product.output.dtype, { rows = rows }); smem_bar()
  if product.scale then vmuls(dst, dst, product.scale, columns, "f32", { rows = rows }); smem_bar() end
  if product.bias then vadd(dst, dst, bias, columns, "f32", { rows = rows, b_stride = 0 }); smem_bar() end
end

-- Converts a tile of f32 to the type and scale of `tensor`. It may overwrite `src`.
function tiling.narrow_tile(dst, src, tensor, tile)
  casts.narrow_rows(dst, src, tile.rows, tile.columns, tensor.dtype, tensor.scale)
end

return tiling
