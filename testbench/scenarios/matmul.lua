-- C = A x B on every cube core, tiled through L1 and L0 with double buffers.
local gemm = require "lib.gemm"
local matrix = require "lib.matrix"

local m = param("m", 1024, "rows of A and C", { min = 1 })
local n = param("n", 1024, "columns of B and C", { min = 1 })
local k = param("k", 1024, "columns of A and rows of B", { min = 1 })
local dtype = param("dtype", "f16", "of A and B: f16, bf16, f32 or i8, and on the 950 fp8, hif8 or mxfp4")
local tile_m = param("tile_m", 0, "rows in a tile of C; 0 chooses", { min = 0, max = 1024 })
local tile_n = param("tile_n", 0, "columns in a tile of C; 0 chooses", { min = 0, max = 1024 })
local buffers = param("buffers", 2, "panels in L1, and steps in L0", { min = 1, max = 4 })
local unit_flag = param("unit_flag", true, "let FIX follow the cube block by block, with no flag")
local check_limit = param("check_limit", 4 << 20, "elements of A and B above which they stay zero, for timing only")
gemm.check_type(dtype)

local a, b = matrix.new("A", m, k, dtype), matrix.new("B", k, n, dtype)
local c = matrix.new("C", m, n, matrix.accumulator(dtype))
local checked = m * k + k * n <= check_limit
if checked then
  a:randomise()
  b:randomise()
end

local ns = gemm.new(buffers):run(c, a, b, { tile_m = tile_m, tile_n = tile_n, unit_flag = unit_flag })

report("tera_ops", 2.0 * m * n * k / ns / 1000)
report("cube_utilisation", stat("matrix.array_cycles") / (hw.blocks * ns * hw.clock_ghz))
local function compute_expected(row, column) return matrix.dot(a, b, row, column) end
report("checked_elements", checked and c:verify(compute_expected, (1 << 20) // k + 1) or 0)
