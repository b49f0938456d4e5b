-- Vector operations of each signature in one type, on random rows and strides, against plain evaluation.
local dtype = param("dtype", "f32", "the type of the sources")
local trials = param("trials", 6, "of each operation")
math.randomseed(param("seed", 1, "of the shapes and values"))

local SIZE = { i8 = 1, u8 = 1, i32 = 4, i64 = 8, f16 = 2, f32 = 4 }
local REGION_BYTES = 32 << 10
local function is_real(name) return not name:find("^[iu]") end
local image, cell = gm("image", 4 * REGION_BYTES), gm("cell", 8)

local function round_to_type(value, name)
  fill(cell, 1, name, value)
  return peek(cell, name)
end

local function generate_value(name)
  if math.random(4) == 1 then return round_to_type(math.random(-2, 2), name) end
  if not is_real(name) then return round_to_type(math.random(0), name) end
  return round_to_type(math.random(-8000, 8000) / 1024, name)
end

local function add(a, b) return a + b end
local function max(a, b) return math.max(a, b) end
local function identity(a) return a end
local function is_less(a, b) return a < b and 1 or 0 end

-- Roles, from the result on: v is a vector, m a mask, r one value a row, and s a scalar.
local ops = {
  { vcopy, "vv", identity }, { vdup, "vs", identity }, { vbroadcast, "vr", identity },
  { vsel, "vmvv", function(mask, a, b) return mask ~= 0 and a or b end },
  { vadd, "vvv", add }, { vadds, "vvs", add }, { vmax, "vvv", max }, { viota, "vs", add, counts = true },
  { function(dst, a, ...) vcmp(dst, a, "<", ...) end, "mvv", is_less },
  { function(dst, a, ...) vcmps(dst, a, "<", ...) end, "mvs", is_less },
}
if dtype ~= "i8" then
  ops[#ops + 1] = { vreduce_max, "rv", max }
  ops[#ops + 1] = { vfma, "vvvv", function(a, b, c) return a * b + c end }
end
local cast_type = ({ i8 = "i32", f16 = "f32", f32 = "f16" })[dtype]
if cast_type then
  local function cast(dst, a, n, from, options) vcast(dst, a, n, cast_type, from, options) end
  ops[#ops + 1] = { cast, "vv", identity, to = cast_type }
end

-- Chooses a random operand layout, records it in `options`, and returns a function from (row, i) to byte offset.
local function choose_layout(index, role, size, rows, n, options)
  local name, base = ({ "dst", "a", "b", "c" })[index], (index - 1) * REGION_BYTES
  if role == "r" then
    local stride = size * math.random(3)
    options[name .. "_stride"] = stride
    return function(row) return base + row * stride end
  end
  local blocks, block, style = (n * size + 31) // 32, 32, math.random(n * size % 32 == 0 and n < 200 and 6 or 3)
  local stride = blocks * 32
  if style == 2 then stride = stride + 32 * math.random(3) end
  if style == 3 and index > 1 then stride = 0 end
  if style == 4 then block, stride = 64, blocks * 64 + 32 * math.random(0, 1) end
  if style == 5 then block, stride = 32 * rows, 32 end
  if style == 6 and index > 1 then block = 0 end
  if style > 1 then options[name .. "_stride"], options[name .. "_block_stride"] = stride, block end
  return function(row, i) return base + row * stride + i * size // 32 * block + i * size % 32 end
end

local function check_operation(number, op, trial)
  local call, roles, evaluate = table.unpack(op)
  local long = trial % 6 == 0
  local rows = math.random(long and 2 or 9)
  local n = long and 2048 // SIZE[dtype] // 2 * 2 + math.random(40) or math.random(2) == 1 and 32 * math.random(2)
    or math.random(70)
  rows = long and op.to and 1 or rows
  local options, arguments, operands = { rows = rows }, {}, {}
  if #roles > 2 and roles:sub(-1) == "v" and math.random(3) == 1 then
    roles, options.per_row = roles:sub(1, -2) .. "r", true
  end
  fill(image, 4 * REGION_BYTES, "u8", 0)
  for index = 1, #roles do
    local role = roles:sub(index, index)
    local name = role == "m" and "u8" or index == 1 and op.to or dtype
    local constant = math.random(4) == 1 and (math.random(2) == 1 and 0 or generate_value(name))
    if role == "s" then
      arguments[index] = generate_value(name)
      operands[index] = function() return arguments[index] end
    else
      local get_offset = choose_layout(index, role, SIZE[name], rows, n, options)
      for row = 0, index > 1 and rows - 1 or -1 do
        for i = 0, role == "r" and 0 or n - 1 do
          fill(image + get_offset(row, i), 1, name, constant or generate_value(name))
        end
      end
      arguments[index] = UB + get_offset(0, 0)
      operands[index] = function(row, i) return peek(image + get_offset(row, i), name) end
    end
  end
  table.move({ n, dtype, options }, 1, 3, #roles + 1, arguments)
  local used = math.min(REGION_BYTES, rows * (n * 16 + 128))
  launch { blocks = 1, subs = 1, aiv = function()
    copy(UB, image, used, { bursts = 4, src_stride = REGION_BYTES, dst_stride = REGION_BYTES })
    pipe_barrier(ALL)
    call(table.unpack(arguments))
    pipe_barrier(ALL)
    copy(image, UB, used)
  end }

  local reduces, to = roles:find("^r"), roles:find("^m") and "u8" or op.to or dtype
  for row = 0, rows - 1 do
    local reference
    for i = 0, n - 1 do
      local a, b, c = operands[2](row, i), operands[3] and operands[3](row, i), operands[4] and operands[4](row, i)
      reference = reduces and (i == 0 and a or evaluate(reference, a)) or evaluate(a, op.counts and i or b, c)
      if not reduces or i == n - 1 then
        local actual, expected = operands[1](row, i), round_to_type(reference, to)
        if actual ~= expected then
          error(("operation %d (%s), %d rows of %d: [%d][%d] is %s, not %s")
            :format(number, roles, rows, n, row, i, actual, expected))
        end
      end
    end
  end
end

for number, op in ipairs(ops) do
  for trial = 1, trials do check_operation(number, op, trial) end
end
report("operations", #ops)
