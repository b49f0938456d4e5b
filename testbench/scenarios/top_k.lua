-- The k highest scores of each token and their experts, as in the routing of a mixture of experts, with checked values.
local tiles = require "lib.tiles"

local tokens = param("tokens", 2048, "rows of scores", { min = 1 })
local experts = param("experts", 256, "f32 scores in a row; a multiple of 32", { min = 32, max = 4096 })
local k = param("k", 8, "experts to choose for each token", { min = 1, max = 32 })
local tile_tokens = param("tile_tokens", 8, "the most rows in a tile; fewer if UB is too small", { min = 1 })
assert(experts % 32 == 0, "experts must be a multiple of 32")
local RECORD_BYTES, SORTED_RECORDS, MAX_QUEUES = 8, 32, 4
local SCORE_WORDS, INDEX_WORDS = 1, 2 -- patterns of vgather_pattern

local function get_score(i) return i * 7919 % 10007 / 1024 end

-- Each token has a row of scores, two rows of records between which the merges alternate, and a row of results.
local row_bytes = RECORD_BYTES * experts
tile_tokens = tiles.fit_rows(tile_tokens, 24 * experts + 16 * k, 4 * experts + 128)
local score_tiles = tiles.allocate_slots("scores", 4 * tile_tokens * experts)
local top_scores = tiles.allocate_slots("top_scores", 4 * tile_tokens * k)
local top_experts = tiles.allocate_slots("top_experts", 4 * tile_tokens * k)
local records, indices = tiles.allocate_slots("records", tile_tokens * row_bytes), alloc(UB, "indices", 4 * experts)

local scores = gm("scores", 4 * tokens * experts)
local chosen_scores, chosen_experts = gm("chosen_scores", 4 * tokens * k), gm("chosen_experts", 4 * tokens * k)
fill(scores, tokens * experts, "f32", get_score)

-- Merges the sorted runs of `run` records in one row, four at a time. Only the first k of a run can matter.
local function merge_runs(dst, src, run)
  for first = 0, experts - 1, MAX_QUEUES * run do
    local queues, lengths = {}, {}
    for start = first, math.min(first + MAX_QUEUES * run, experts) - 1, run do
      queues[#queues + 1], lengths[#lengths + 1] = src + RECORD_BYTES * start, k
    end
    if #queues == 1 then
      vcopy(dst + RECORD_BYTES * first, queues[1], 2 * k, "u32")
    else
      vmerge(dst + RECORD_BYTES * first, queues, lengths, "f32")
    end
  end
end

-- The barriers are for chips whose vector pipe does not order its own instructions.
local function select_top(slot, count)
  local side, run = 0, SORTED_RECORDS
  vsort(records[side], score_tiles[slot], indices, experts, "f32", { rows = count, b_stride = 0 }); smem_bar()
  while run < experts do
    for row = 0, count - 1 do merge_runs(records[1 - side] + row * row_bytes, records[side] + row * row_bytes, run) end
    smem_bar()
    side, run = 1 - side, MAX_QUEUES * run
  end
  local by_row = { rows = count, a_stride = row_bytes }
  vgather_pattern(top_scores[slot], records[side], SCORE_WORDS, 2 * k, "u32", by_row)
  vgather_pattern(top_experts[slot], records[side], INDEX_WORDS, 2 * k, "u32", by_row); smem_bar()
end

local ns = launch { blocks = hw.blocks, aiv = function(core)
  viota(indices, 0, experts, "i32"); pipe_barrier(V)
  tiles.run_pipeline(core, tokens, tile_tokens, {
    load = function(slot, first, count) copy(score_tiles[slot], scores + 4 * first * experts, 4 * count * experts) end,
    compute = function(slot, _, count) vf(function() select_top(slot, count) end) end,
    store = function(slot, first, count)
      copy(chosen_scores + 4 * first * k, top_scores[slot], 4 * count * k)
      copy(chosen_experts + 4 * first * k, top_experts[slot], 4 * count * k)
    end,
  })
end }

for token = tokens - 1, 0, -(tokens // 64 | 1) do
  local first, ranking = token * experts, {}
  for expert = 1, experts do ranking[expert] = expert - 1 end
  table.sort(ranking, function(a, b) return get_score(first + a) > get_score(first + b) end)
  for rank = 1, k do
    local offset = 4 * (token * k + rank - 1)
    check(peek(chosen_experts + offset, "u32") == ranking[rank]
      and peek(chosen_scores + offset, "f32") == get_score(first + ranking[rank]), "token " .. token .. " is wrong")
  end
end
report("tokens_per_us", 1000 * tokens / ns)
