-- A loop of five call sites, for an I-cache that holds four.
launch { blocks = 1, subs = 1, aiv = function()
  for _ = 1, 3 do
    busy(S, 1)
    busy(S, 2)
    busy(S, 3)
    busy(S, 4)
    busy(S, 5)
  end
end }
