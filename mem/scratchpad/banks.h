/* The banks of a scratchpad: the mapping of blocks to banks, bank reservations, and the cost of conflicts. */
#pragma once

#include "model/protocol/lanes.h"
#include "model/protocol/scratch.h"

constexpr int MAX_GROUPS = 16;
constexpr int MAX_BANKS_PER_GROUP = 4;
constexpr int MAX_BANKS = MAX_GROUPS * MAX_BANKS_PER_GROUP;

/* Consecutive blocks are always interleaved over the groups. The layout selects when they advance to each
 * group's next bank. */
enum bank_layout {
    BANKS_INTERLEAVED, /* after one block in each group */
    BANKS_STACKED,     /* once a bank is full */
};
extern const char *const bank_layout_names[];

/* The banks of one operand's blocks in one repeat. */
struct bank_list {
    uint8_t count;
    uint8_t indices[SCRATCH_MAX_REPEAT_BYTES / SCRATCH_BLOCK];
};

/* The cost of an access if all banks are free. */
struct bank_cost {
    uint32_t cycles[CONFLICT_KIND_COUNT]; /* with no conflicts, and then cumulatively with each kind of conflict */
    uint64_t bank_mask;
};

constexpr int MEMO_HASH_BITS = 6;

/* An earlier access and its cost. A kernel repeats a few bank patterns. */
struct bank_memo {
    struct scratch_access access;
    struct bank_list pending_write_before, pending_write_after;
    struct bank_cost cost;
};

struct banks {
    uint32_t groups, per_group, group_reads, ports, reordered, atomic_cycles, warp_words;
    enum bank_layout layout;

    uint32_t count;
    uint32_t interleave_width;      /* the number of banks that consecutive blocks are interleaved over */
    uint32_t stack_blocks;          /* the number of blocks in each set of `interleave_width` banks */
    struct bank_list pending_write; /* the last write, which is performed during the next repeat */
    nw_cycle compute_free_at;
    uint64_t compute_mask;                  /* the banks of the compute side's last reservation */
    nw_cycle none_free_before, all_free_at; /* bounds of `free_at`, so that long copies need not scan it */
    nw_cycle free_at[MAX_BANKS];
    struct nw_arena *arena;
    struct bank_memo *memos; /* by a hash of the pattern; null until the first access */
};

void banks_setup(struct banks *banks, uint64_t size, struct nw_arena *arena);

/* The start and duration of a bank reservation. */
struct bank_grant {
    nw_cycle start;
    uint32_t cycles;
};

/* Reserves the banks of `count` consecutive blocks from `first`, for a DMA. */
struct bank_grant banks_reserve_blocks(struct banks *banks, nw_cycle now, uint32_t first, uint32_t count,
                                       uint32_t extra_cycles);

/* Returns the mask of the banks that banks_reserve_blocks reserves. */
uint64_t banks_compute_block_mask(const struct banks *banks, uint32_t first, uint32_t count);

uint32_t banks_get_bank_index(const struct banks *banks, uint32_t block);

/* Reserves the banks in `bank_mask` for the compute side, once all of them are free. */
struct bank_grant banks_reserve_mask(struct banks *banks, nw_cycle ready, uint64_t bank_mask, uint32_t cycles);

/* Reserves banks for a compute pipe. Sets `access->conflict_cycles`. */
struct bank_grant banks_reserve_access(struct banks *banks, nw_cycle now, struct scratch_access *access,
                                       uint32_t extra_cycles);

/* Reserves banks for a SIMT warp. Sets `access->passes`. */
struct bank_grant banks_reserve_lanes(struct banks *banks, nw_cycle now, struct lane_access *access);
