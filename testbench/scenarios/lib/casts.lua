-- Conversion of f32 rows in UB to the type in which they are stored.
local casts = {}

-- Writes `src` times any `scale` to `dst` as `dtype`. It may overwrite `src`.
function casts.narrow_rows(dst, src, rows, columns, dtype, scale)
  local by_row = { rows = rows }
  if scale then vmuls(src, src, scale, columns, "f32", by_row); smem_bar() end
  if dtype == "f32" then
    vcopy(dst, src, columns, "f32", by_row)
  elseif dtype == "i8" then -- no instruction converts f32 to i8
    local pitch = (4 * columns + 31) // 32 * 32
    vcast(src, src, columns, "f16", "f32", { rows = rows, dst_stride = pitch }); smem_bar()
    vcast(dst, src, columns, "i8", "f16", { rows = rows, a_stride = pitch })
  else
    vcast(dst, src, columns, dtype, "f32", by_row)
  end
  smem_bar()
end

return casts
