-- Launches `program` on a grid of `block_count` vector cores, in waves if the chip has fewer.
return function(block_count, program)
  if block_count > 1 and block_count % 2 == 1 then error("a grid has one block, or an even number", 2) end
  launch { blocks = (block_count + 1) // 2, subs = math.min(block_count, 2), aiv = program }
end
