-- A wrong kernel: a fast producer gets 16 counts ahead of its consumer, and the counter has 4 bits.
-- --set mended=true makes it wait for credits.
local mended = param("mended", false, "stay at most 8 tiles ahead")

local tiles, max_ahead, READY, CONSUMED = 40, 8, 0, 1

launch { blocks = 1, subs = 1,
  aic = function()
    for tile = 1, tiles do
      if mended and tile > max_ahead then wait_flag_dev(MTE2, CONSUMED) end
      busy(MTE2, 10)
      set_cross_core(MTE2, 2, READY)
    end
  end,
  aiv = function()
    for tile = 1, tiles do
      wait_flag_dev(V, READY)
      busy(V, 200)
      if mended and tile + max_ahead <= tiles then set_cross_core(V, 2, CONSUMED) end
    end
  end,
}
