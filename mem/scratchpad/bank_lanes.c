/* Bank conflicts of a SIMT warp. A pass serves one word of 8 B at each of `warp_words` positions.
 * Lanes that read or write the same word share a pass, but each atomic takes its own. */
#include "mem/scratchpad/banks.h"

constexpr int WORD_SIZE = 8;
constexpr int WORDS_PER_BLOCK = SCRATCH_BLOCK / WORD_SIZE;

struct bank_grant banks_reserve_lanes(struct banks *banks, nw_cycle now, struct lane_access *access)
{
    lane_mask lanes_by_position[MAX_GROUPS * WORDS_PER_BLOCK] = {}; /* one lane for each pass */
    uint32_t words[WARP_LANES], passes = 0, word_count = 0;
    uint32_t position_count = (uint32_t)nw_min(banks->groups * WORDS_PER_BLOCK, banks->warp_words);
    uint64_t bank_mask = 0;
    bool merges = access->op <= MEM_WRITE;
    EACH_LANE (lane, access->lanes) {
        uint32_t word = words[lane] = (uint32_t)access->addresses[lane] / WORD_SIZE, conflict_count = 0;
        lane_mask *position_lanes = &lanes_by_position[word % position_count];
        bool is_new = true;
        EACH_LANE (other, *position_lanes) {
            is_new &= !merges || words[other] != word;
            conflict_count++;
        }
        if (!is_new)
            continue;
        *position_lanes |= 1U << lane;
        word_count++;
        passes = (uint32_t)nw_max(passes, conflict_count + 1);
        bank_mask |= nw_bit(banks_get_bank_index(banks, word / WORDS_PER_BLOCK));
    }
    /* The passes that the port's width alone requires are not conflicts. */
    access->passes = merges && passes ? passes + 1 - (uint32_t)nw_div_ceil(word_count, position_count) : passes;
    return banks_reserve_mask(banks, nw_max(now, banks->compute_free_at), bank_mask,
                              merges ? passes
                                     : (uint32_t)nw_div_ceil((uint64_t)passes * banks->atomic_cycles, WARP_LANES));
}
