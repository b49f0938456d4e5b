#include <string.h>

#include "mem/scratchpad/banks.h"
#include "testbench/tests/support/test.h"

constexpr int SIZE = 192 << 10;
constexpr int REPEAT = 256;

static struct banks make_banks(enum bank_layout layout)
{
    struct banks banks =
        layout == BANKS_STACKED
            ? (struct banks){.groups = 16, .per_group = 3, .group_reads = 1, .ports = 3, .reordered = 1}
            : (struct banks){.groups = 8, .per_group = 2, .group_reads = 2, .ports = 2, .reordered = 8};
    banks.layout = layout;
    static struct nw_arena arena;
    banks_setup(&banks, SIZE, &arena);
    return banks;
}

static struct scratch_stream make_stream(uint32_t address)
{
    return (struct scratch_stream){address, REPEAT, REPEAT, {REPEAT, SCRATCH_BLOCK}};
}

static void test_dma_waits_only_for_reserved_banks(void)
{
    struct banks banks = make_banks(BANKS_STACKED);
    struct scratch_access copy = {.write = make_stream(4096), .reads = {make_stream(0)}, .rows = 8, .repeats = 1};
    EXPECT_EQUAL(banks_reserve_access(&banks, 10, &copy, 0).cycles, 8);
    EXPECT_EQUAL(banks_reserve_blocks(&banks, 10, (64 << 10) / SCRATCH_BLOCK, 16, 0).start, 10);
    EXPECT_EQUAL(banks_reserve_blocks(&banks, 10, (32 << 10) / SCRATCH_BLOCK, 16, 4).start, 18);
    EXPECT_EQUAL(banks_reserve_access(&banks, 18, &copy, 0).start, 23);
    EXPECT_EQUAL(copy.conflict_cycles[CONFLICT_DMA], 5);
}

/* Each operand is in its own banks, and all are interleaved over the same groups. */
static void test_group_serves_two_blocks_per_cycle(void)
{
    struct banks banks = make_banks(BANKS_STACKED);
    banks.group_reads = 2;
    struct scratch_access add = {.write = make_stream((128 << 10) + REPEAT),
                                 .reads = {make_stream(0), make_stream(64 << 10)},
                                 .rows = 8,
                                 .repeats = 1};
    EXPECT_EQUAL(banks_reserve_access(&banks, 1, &add, 0).cycles, 1 + 7 * 2); /* the first repeat overlaps no write */
    EXPECT_EQUAL(add.conflict_cycles[CONFLICT_READ_WRITE], 7);
}

/* Runs sequences of similar accesses with the memo, and with the memo invalidated before each access. */
static void test_memo_does_not_change_timing(void)
{
    static const uint32_t steps[] = {0, 32, 256, 512, 2048, 2048, 2048}, strides[] = {0, 32, 32, 32, 64, 256};
    uint64_t seed = 1;
    for (enum bank_layout layout = BANKS_INTERLEAVED; layout <= BANKS_STACKED; layout++) {
        struct banks memoized = make_banks(layout), reference = memoized;
        for (int run = 0; run < 2000; run++) {
            struct scratch_access access = {.rows = 1 + (uint32_t)nw_random_below(&seed, 8), .repeats = 1};
            struct scratch_stream *streams[] = {&access.write, &access.reads[0], &access.reads[1]};
            for (size_t i = 0; i < NW_LENGTH(streams); i++) {
                *streams[i] = make_stream((56 << 10) + 256 * (uint32_t)nw_random_below(&seed, 12));
                streams[i]->strides.block = strides[nw_random_below(&seed, NW_LENGTH(strides))];
            }
            for (int chunk = 0; chunk < 8; chunk++) {
                nw_cycle now = memoized.compute_free_at + (nw_random_below(&seed, 4) == 0);
                struct scratch_access reference_access = access;
                for (size_t i = 0; reference.memos && i < nw_bit(MEMO_HASH_BITS); i++)
                    reference.memos[i].access.rows = 0;
                EXPECT_EQUAL(banks_reserve_access(&memoized, now, &access, 0).cycles,
                             banks_reserve_access(&reference, now, &reference_access, 0).cycles);
                CU_ASSERT(!memcmp(access.conflict_cycles, reference_access.conflict_cycles,
                                  sizeof(reference_access.conflict_cycles)));
                CU_ASSERT(!memcmp(memoized.free_at, reference.free_at, sizeof(reference.free_at)));
                for (size_t i = 0; i < NW_LENGTH(streams); i++)
                    streams[i]->address += steps[nw_random_below(&seed, NW_LENGTH(steps))];
            }
        }
    }
}

TESTS(TEST(test_dma_waits_only_for_reserved_banks), TEST(test_group_serves_two_blocks_per_cycle),
      TEST(test_memo_does_not_change_timing));
