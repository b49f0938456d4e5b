-- A stream of independent work of one kind, `count` units long.
local kind, count = param("kind", "read"), param("count", 1)

local TILE = 1 << 16
local x = gm("x", 4 * count * TILE)

local function repeat_tiles(issue)
  return function()
    for i = 0, 4 * count - 1 do issue(x + i * TILE, i % 2 * TILE) end
  end
end

-- The functions below take the address of a tile in GM, and an offset on chip.
local function run_vector_core(issue) launch { blocks = 1, subs = 1, aiv = repeat_tiles(issue) } end
local function run_cube_core(issue) launch { blocks = 1, aic = repeat_tiles(issue) } end

local streams = {}

function streams.miss() run_vector_core(function(tile, offset) copy(UB + offset, tile, TILE) end) end

function streams.read()
  warm(x, 4 * count * TILE)
  streams.miss()
end

function streams.write() run_vector_core(function(tile, offset) copy(tile, UB + offset, TILE) end) end

function streams.nz()
  warm(x, 4 * count * TILE)
  run_cube_core(function(tile, offset) copy(L1 + offset, tile, 512, { bursts = 128, layout = "nz" }) end)
end

function streams.move() run_cube_core(function(_, offset) copy(L0A, L1 + offset, TILE) end) end

function streams.mmad() run_cube_core(function(_, offset) mmad(L0C + offset, L0A, L0B, 128, 128, 128, "f16") end) end

function streams.nd()
  warm(x, TILE)
  launch { blocks = 1, subs = 1, aiv = function()
    nd_copy(UB, x, { sizes = { 16 * count, 16, 4 }, src_strides = { 0, 256, 4 } })
  end }
end

function streams.flags()
  launch { blocks = 1, aiv = function()
    for i = 0, 7 * count - 1 do set_cross_core(V, 1, i % 8) end
    for i = 0, 7 * count - 1 do wait_flag_dev(V, i % 8) end
  end }
end

function streams.global()
  local kernel = simt({ "f32*" }, function(data)
    for _ = 1, 16 * count do data[threadIdx.x] = 1 end
  end)
  launch { blocks = 1, subs = 1, aiv = function() fork(kernel, { threads = 2048, args = { x } }) end }
end

function streams.mlu()
  launch { type = "block", dim = 4, core = function() memcpy(NRAM, x, count * 2 * TILE) end }
end

function streams.host() memcpy(x, host_memory("source", 4 * count * TILE), 4 * count * TILE) end
function streams.peer() memcpy(gm("y", 4 * count * TILE, { chip = 1 }), x, 4 * count * TILE) end

streams[kind]()
