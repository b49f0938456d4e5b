-- Products in the 910B's int4, and in HF32.
launch { blocks = 1, aic = function()
  mmad(L0C, L0A, L0B, 32, 32, 128, "i4")
  pipe_barrier(ALL)
  mmad(L0C, L0A, L0B, 32, 32, 64, "f32", { hf32 = true })
end }
