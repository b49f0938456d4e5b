-- Every kind of work of the cube and vector cores, and the flags between them.
local x, y = gm("x", 1 << 16), gm("y", 1 << 16)
local u, v, w = alloc(UB, "u", 4096), alloc(UB, "v", 4096), alloc(UB, "w", 4096)

local function cube()
  set_spr("FFTS_BASE_ADDR", 0x21B000008)
  copy(L1, x, 4096, { layout = "nz" })
  pipe_barrier(ALL)
  copy(L0A, L1, 4096)
  copy(L0B, L1, 4096)
  pipe_barrier(ALL)
  for _, dtype in ipairs { "i8", "f16", "bf16", "f32", "fp8", "hif8", "mxfp4" } do
    mmad(L0C, L0A, L0B, 24, 24, 64, dtype)
  end
  pipe_barrier(ALL)
  copy(y, L0C, 2048, { cast = "f16" })
  set_cross_core(FIX, 2, 0)
end

local function vector()
  get_buf(MTE2, 0)
  copy(u, x, 1000)
  rls_buf(MTE2, 0)
  wait_flag_dev(V, 0)
  busy(S, 500)
  pipe_barrier(ALL)
  vadd(w, u, v, 1024, "f32")
  vadd(w, u, v, 1024, "i32")
  vfma(w, u, v, w, 1024, "f32")
  vdiv(w, u, v, 256, "f32")
  vexp(w, u, 256, "f32")
  vcast(w, u, 1024, "f16", "f32")
  vreduce_sum(w, u, 1024, "f32")
  vadd(w, u, u, 64, "f32", { rows = 2, a_block_stride = 256 })
  for call = 0, 11 do
    vf(function()
      for _ = 1, 30 do vabs(w, u, 64, "f32") end
    end, { instance = call % 6, unroll = true })
  end
  vf(function()
    for _ = 1, 4 do vabs(w, u, 64, "f32") end
  end)
end

launch { blocks = 1, aic = cube, aiv = vector }
