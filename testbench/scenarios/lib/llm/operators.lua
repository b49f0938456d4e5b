-- The operators of a dense layer on the vector cores. Each runs one task, and returns what tiling.run_kernel does.
local tiling = require "lib.llm.tiling"

local operators = {}

local get_element_bytes = tiling.get_element_bytes

function operators.embed_tokens(residual, embedding, token_ids)
  return tiling.run_kernel {
    rows = residual.rows, columns = residual.columns, tile_columns = residual.columns, tiles = { rows = 2 },
    load = function(ub, tile)
      for row = 0, tile.rows - 1 do
        local token_id = ld(token_ids:at(tile.row + row, 0), "i32")
        copy(ub.rows + row * residual.pitch, embedding:at(token_id, 0), residual.pitch)
      end
    end,
    store = function(ub, tile) tiling.store_tile(residual, ub.rows, tile) end,
  }
end

-- RMS normalization of the f32 rows in `ub.values`, with the bf16 gains in `ub.gain`. It overwrites `ub.temporary`.
function operators.normalize_rows(ub, tile, epsilon)
  local rows, columns, values, scales = tile.rows, tile.columns, ub.values, ub.row_values
  vmul(ub.temporary, values, values, columns, "f32", { rows = rows }); smem_bar()
  vreduce_sum(scales, ub.temporary, columns, "f32", { rows = rows }); smem_bar()
  vmuls(scales, scales, 1 / columns, rows, "f32"); smem_bar()
  vadds(scales, scales, epsilon, rows, "f32"); smem_bar()
  vrsqrt(scales, scales, rows, "f32")
  vcast(ub.temporary, ub.gain, columns, "f32", "bf16"); smem_bar()
  vmul(values, values, scales, columns, "f32", { rows = rows, per_row = true }); smem_bar()
  vmul(values, values, ub.temporary, columns, "f32", { rows = rows, b_stride = 0 }); smem_bar()
end

-- Adds any `product` to `residual`. With a `gain`, it also writes the normalized rows to `output`, and in bf16 to any
-- `unquantized`. The options also have the norm's `epsilon`.
function operators.add_and_normalize(options)
  local residual, product, gain = options.residual, options.product, options.gain
  local output, unquantized = gain and options.output, options.unquantized
  local bias = product and product.bias
  return tiling.run_kernel {
    rows = residual.rows, columns = residual.columns, tile_columns = gain and residual.columns,
    -- The output replaces the addend, which is at least as wide.
    tiles = {
      residual = 2, addend = product and get_element_bytes(product.output) or 2, unquantized = unquantized and 2,
    },
    scratch = { values = 4, temporary = 4 }, vectors = { gain = gain and 2, bias = bias and 4 },
    load = function(ub, tile)
      tiling.load_tile(ub.residual, residual, tile)
      if product then tiling.load_tile(ub.addend, product.output, tile) end
      if bias then tiling.load_vector(ub.bias, bias, tile) end
      if gain then tiling.load_vector(ub.gain, gain, tile) end
    end,
    compute = function(ub, tile)
      vcast(ub.values, ub.residual, tile.columns, "f32", "bf16", { rows = tile.rows }); smem_bar()
      if product then
        tiling.widen_product(ub.temporary, ub.addend, product, tile, ub.bias)
        vadd(ub.values, ub.values, ub.temporary, tile.columns, "f32", { rows = tile.rows }); smem_bar()
        tiling.narrow_tile(ub.residual, ub.values, residual, tile)
      end
      if gain then operators.normalize_rows(ub, tile, options.epsilon) end
      if unquantized then tiling.narrow_tile(ub.unquantized, ub.values, unquantized, tile) end
      if output then tiling.narrow_tile(ub.addend, ub.values, output, tile) end
    end,
    store = function(ub, tile)
      if product then tiling.store_tile(residual, ub.residual, tile) end
      if unquantized then tiling.store_tile(unquantized, ub.unquantized, tile) end
      if output then tiling.store_tile(output, ub.addend, tile) end
    end,
  }
end

-- Writes 1 + exp(-src), the reciprocal of the sigmoid, to `dst`.
function operators.compute_sigmoid_denominator(dst, src, rows, columns)
  local by_row = { rows = rows }
  vmuls(dst, src, -1, columns, "f32", by_row); smem_bar()
  vexp(dst, dst, columns, "f32", by_row); smem_bar()
  vadds(dst, dst, 1, columns, "f32", by_row); smem_bar()
end

-- output = silu(gate) * up, where each row of `product` has the gate's columns and then those of up.
function operators.apply_swiglu(output, product)
  local input_bytes = get_element_bytes(product.output)
  return tiling.run_kernel {
    rows = output.rows, columns = output.columns,
    tiles = { gate = input_bytes, up = input_bytes }, scratch = { values = 4, temporary = 4 },
    load = function(ub, tile)
      tiling.load_tile(ub.gate, product.output, tile)
      tiling.load_tile(ub.up, product.output, tile, output.columns + tile.column)
    end,
    compute = function(ub, tile)
      tiling.widen_product(ub.values, ub.gate, product, tile)
      operators.compute_sigmoid_denominator(ub.temporary, ub.values, tile.rows, tile.columns)
      vdiv(ub.values, ub.values, ub.temporary, tile.columns, "f32", { rows = tile.rows }); smem_bar()
      tiling.widen_product(ub.temporary, ub.up, product, tile)
      vmul(ub.values, ub.values, ub.temporary, tile.columns, "f32", { rows = tile.rows }); smem_bar()
      tiling.narrow_tile(ub.gate, ub.values, output, tile)
    end,
    store = function(ub, tile) tiling.store_tile(output, ub.gate, tile) end,
  }
end

return operators
