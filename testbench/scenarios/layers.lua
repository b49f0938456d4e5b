-- A network from a SCALE-Sim topology CSV, in its GEMM or convolution form: each layer's time and bottleneck.
--
-- A layer is one task of lib.gemm. Its input starts in L2, already unfolded if it is a convolution's, and its weights
-- in DRAM. Small layers have random values, which are checked.
local bottleneck = require "lib.bottleneck"
local gemm = require "lib.gemm"
local matrix = require "lib.matrix"
local topology = require "lib.topology"

local file = param("file", "networks/transformer_block.csv", "the topology")
local dtype = param("dtype", "f16", "of inputs and weights")
local batch = param("batch", 1, "inputs that go through the network together", { min = 1, max = 1 << 16 })
local check_limit = param("check_limit", 1 << 16, "elements of input and weights above which a layer is only timed")
gemm.check_type(dtype)

local function create_operands(layer, label)
  local rows, groups = layer.groups * layer.m * batch, layer.groups
  local result = matrix.bits(dtype) == 16 and dtype or matrix.accumulator(dtype)
  return matrix.new(label .. " output", rows, layer.n, result), matrix.new(label .. " input", rows, layer.k, dtype),
    matrix.new(label .. " weights", groups * layer.k, layer.n, dtype)
end

local function verify_layer(layer, c, a, b)
  local function get_expected(row, column) return matrix.dot(a, b, row, column, row // (layer.m * batch) * layer.k) end
  -- A sum's standard deviation is 4 sqrt(k), and bf16 keeps 8 bits of it.
  return c:verify(get_expected, 256, matrix.bits(c.dtype) == 16 and math.sqrt(layer.k) / 8 or 0)
end

local layers, kernel = topology.read(file), gemm.new(2)
local launch_ns = launch { blocks = 1, aic = function() end }
local total_ns, operations, checked = 0, 0, 0
report("tiling", "npuwave's own, not the vendor compiler's")
for index, layer in ipairs(layers) do
  local label = index .. "_" .. layer.name
  local fits, c, a, b = pcall(create_operands, layer, label)
  if not fits then error(layer.where .. ": " .. c, 0) end
  local has_values = (a.rows + layer.groups * layer.n) * layer.k <= check_limit
  if has_values then
    a:randomise()
    b:randomise()
  end
  warm(a.base, math.min(a.rows * a.pitch, hw.l2_bytes))

  local usage = bottleneck.measure(kernel.run, kernel, c, a, b, { groups = layer.groups })
  local ns = usage.ns
  report(label .. "_ns", ns)
  report(label .. "_bottleneck", bottleneck.describe(usage, launch_ns))
  total_ns, operations = total_ns + ns, operations + 2.0 * a.rows * layer.n * layer.k
  checked = checked + (has_values and verify_layer(layer, c, a, b) or 0)
end
report("network_ns", total_ns)
report("tera_ops", operations / total_ns / 1000)
report("checked_elements", checked)
