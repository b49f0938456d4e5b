-- A SIMT transpose through a tile in shared memory. At a pitch of 32 a column has bank conflicts; 34 reduces them.
local TILE = 32
local n = param("n", 512, "rows and columns; a multiple of 32", { min = TILE })
local pitch = param("pitch", 34, "elements from one row of the tile to the next", { min = TILE })
local cached = param("cached", true, "start with the matrix in L2")
assert(n % TILE == 0, "n must be a multiple of 32")

local transpose = simt({ "f32*", "f32*" }, function(from, to)
  local tile = shared("tile", TILE * pitch, "f32")
  local x, y, row_tiles = threadIdx.x, threadIdx.y, n // TILE
  for_(blockIdx.x, row_tiles * row_tiles - 1, gridDim.x, function(index)
    local row, column = index // row_tiles * TILE, index % row_tiles * TILE
    tile[y * pitch + x] = from[(row + y) * n + column + x]
    syncthreads()
    to[(column + y) * n + row + x] = tile[x * pitch + y]
    syncthreads()
  end)
end)

local a, b = gm("a", 4 * n * n), gm("b", 4 * n * n)
local a_values = fill_random(a, n * n, "f32", -1.0, 1.0)
if cached then warm(a, 4 * n * n) end

local ns = launch { blocks = hw.blocks, aiv = function()
  fork(transpose, { threads = { TILE, TILE }, args = { a, b } })
end }

for i = n * n - 1, 0, -(n * n // 65536 | 1) do
  check(peek(b + 4 * i, "f32") == a_values[i % n * n + i // n], "b[" .. i .. "] is not a's mirror")
end
report("gb_per_s", 8 * n * n / ns)
