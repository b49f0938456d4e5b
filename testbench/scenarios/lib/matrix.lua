-- Row-major matrices in GM.
local matrix = {}
matrix.__index = matrix

local BITS = {
  i4 = 4, mxfp4 = 4, fp4_e1m2 = 4, i8 = 8, fp8 = 8, fp8_e5m2 = 8, hif8 = 8, e8m0 = 8,
  i16 = 16, f16 = 16, bf16 = 16, i32 = 32, f32 = 32,
}

function matrix.bits(dtype)
  return BITS[dtype] or error(("a matrix cannot have the type '%s'"):format(dtype), 2)
end

function matrix.bytes(dtype, elements)
  return (elements * matrix.bits(dtype) + 7) // 8
end

-- The type in which products of `dtype` are summed.
function matrix.accumulator(dtype)
  return dtype:sub(1, 1) == "i" and "i32" or "f32"
end

-- On chip, rows start on multiples of 32 B.
function matrix.padded(bytes)
  return (bytes + 31) // 32 * 32
end

-- Its rows start on whole bytes, `pitch` apart. The caller sets its `base`.
function matrix.new_unallocated(name, rows, columns, dtype)
  local pitch = matrix.bytes(dtype, columns)
  return setmetatable({ name = name, rows = rows, columns = columns, dtype = dtype, pitch = pitch }, matrix)
end

function matrix.new(name, rows, columns, dtype)
  local result = matrix.new_unallocated(name, rows, columns, dtype)
  result.base = gm(name, rows * result.pitch)
  return result
end

function matrix:at(row, column)
  return self.base + row * self.pitch + matrix.bytes(self.dtype, column)
end

-- A view of `count` of its rows.
function matrix:rows_from(first, count)
  return setmetatable({
    name = ("%s from row %d"):format(self.name, first), rows = count, columns = self.columns, dtype = self.dtype,
    pitch = self.pitch, base = self:at(first, 0),
  }, matrix)
end

-- Fills it with small integers that its type holds exactly. `values[row][column]` has them, and loads rows on demand.
function matrix:randomise()
  local limit = self.dtype == "fp4_e1m2" and 1 or 3
  self.row_elements = 8 * self.pitch // matrix.bits(self.dtype)
  self.elements = fill_random(self.base, self.rows * self.row_elements, self.dtype, -limit, limit)
  local function load_row(rows, row)
    local values = {}
    for column = 0, self.columns - 1 do values[column] = self.elements[row * self.row_elements + column] end
    rows[row] = values
    return values
  end
  self.values = setmetatable({}, { __index = load_row })
end

-- An element of the product of two randomised matrices, of which `b` starts at its row `b_row`, or else 0.
function matrix.dot(a, b, row, column, b_row)
  local b_first = (b_row or 0) * b.row_elements + column
  return a.elements:dot(row * a.row_elements, 1, b.elements, b_first, b.row_elements, a.columns)
end

local function compute_gcd(a, b) return b == 0 and a or compute_gcd(b, a % b) end

-- Compares all elements, or about `max_samples`, with `get_expected(row, column)`. Returns the number compared.
-- The `tolerance` is absolute, and 0 by default.
function matrix:verify(get_expected, max_samples, tolerance)
  local count, checked = self.rows * self.columns, 0
  local step = (count + max_samples - 1) // max_samples
  while compute_gcd(step, self.columns) > 1 do step = step + 1 end -- otherwise some columns would never be sampled
  for i = count - 1, 0, -step do
    local row, column = i // self.columns, i % self.columns
    local actual, expected_value = peek(self:at(row, column), self.dtype), get_expected(row, column)
    local is_close = math.abs(actual - expected_value) <= (tolerance or 0)
    if not is_close then
      check(false, ("%s[%d][%d] is %s, not %s"):format(self.name, row, column, actual, expected_value))
    end
    checked = checked + 1
  end
  return checked
end

return matrix
