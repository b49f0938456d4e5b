/* Tests the checker's strided range arithmetic against byte bitmaps, and its access history. */
#include <stdlib.h>

#include "sync/checker/compaction.h"
#include "testbench/tests/support/test.h"

static struct footprint draw_random_footprint(uint64_t *random_state)
{
    uint64_t start = nw_random_below(random_state, 40), bytes = 1 + nw_random_below(random_state, 8);
    uint64_t stride = nw_random_below(random_state, 14);
    return footprint_make_strided(start, bytes, stride, 1 + nw_random_below(random_state, 6));
}

static nw_uint128 compute_byte_bitmap(struct footprint footprint)
{
    nw_uint128 bitmap = 0;
    for (uint64_t burst = 0; burst < footprint.bursts; burst++)
        for (uint64_t byte = 0; byte < footprint.bytes; byte++)
            bitmap |= (nw_uint128)1 << (footprint.start + burst * footprint.stride + byte);
    return bitmap;
}

static void test_footprints_match_byte_bitmaps(void)
{
    uint64_t random_state = 1, merge_count = 0;
    for (int trial = 0; trial < 200000; trial++) {
        struct footprint a = draw_random_footprint(&random_state), b = draw_random_footprint(&random_state), merged = a;
        nw_uint128 shared = compute_byte_bitmap(a) & compute_byte_bitmap(b);
        struct byte_range common = {};
        CU_ASSERT_FATAL(footprint_find_overlap(&a, &b, &common) == (shared != 0));
        CU_ASSERT_FATAL(!shared || (shared & -shared) == (nw_uint128)1 << common.start);
        CU_ASSERT_FATAL(!shared || !(compute_byte_bitmap(footprint_make_range(common.start, common.end)) & ~shared));
        CU_ASSERT_FATAL(!footprint_is_superset(&a, &b) || shared == compute_byte_bitmap(b));
        bool is_merged = footprint_try_merge(&merged, &b);
        CU_ASSERT_FATAL(compute_byte_bitmap(merged) ==
                        (is_merged ? compute_byte_bitmap(a) | compute_byte_bitmap(b) : compute_byte_bitmap(a)));
        merge_count += is_merged;
    }
    CU_ASSERT(merge_count > 10000);
}

static void free_search(struct access_search *found)
{
    free(found->at);
    free(found->nodes.at);
    free(found->groups.at);
}

/* Small and large, with common and rare strides, so that every index and the fallback for many strides is used. */
static struct footprint draw_gm_footprint(uint64_t *random_state)
{
    static const uint64_t strides[] = {0, 96, 4096, 8192, 12288};
    uint64_t choice = nw_random_below(random_state, NW_LENGTH(strides) + 1);
    uint64_t stride = choice < NW_LENGTH(strides) ? strides[choice] : 1 + nw_random_below(random_state, 20000);
    uint64_t bytes = 1 + nw_random_below(random_state, nw_random_below(random_state, 8) ? 300 : 9000);
    return footprint_make_strided(nw_random_below(random_state, 1 << 20), bytes, stride,
                                  1 + nw_random_below(random_state, 12));
}

static void test_history_finds_each_overlapping_access_once(void)
{
    constexpr uint16_t ACCESS_COUNT = 1500;
    static struct footprint footprints[ACCESS_COUNT];
    struct nw_arena arena = {};
    struct vector_clock_pool pool = {.arena = &arena};
    struct history history = {.is_global = true};
    struct access_search found = {};
    uint64_t random_state = 2, overlap_count = 0;
    for (uint16_t index = 0; index < ACCESS_COUNT; index++) {
        struct footprint footprint = footprints[index] = draw_gm_footprint(&random_state);
        bool is_found[ACCESS_COUNT] = {};
        struct byte_range common;
        found.count = 0;
        history_find_overlapping(&history, CLASS_WRITES, &footprint, &found);
        NW_EACH (access, &found) {
            CU_ASSERT_FATAL((*access)->op == 0);
            (*access)->op = 1;
            is_found[(*access)->thread] |= footprint_find_overlap(&(*access)->footprint, &footprint, &common);
        }
        for (uint16_t other = 0; other < index; other++) {
            bool overlaps = footprints[other].bursts && footprint_find_overlap(&footprints[other], &footprint, &common);
            CU_ASSERT_FATAL(is_found[other] == overlaps);
            overlap_count += overlaps;
        }
        NW_EACH (access, &found)
            (*access)->op = 0;
        struct access *last = found.count && index % 3 == 0 ? found.at[found.count - 1] : nullptr;
        if (last && footprint_is_superset(&last->footprint, &footprints[last->thread])) {
            footprints[last->thread].bursts = 0;
            history_remove_access(&history, &pool, last);
        }
        history_insert_access(
            &history, &pool, &(struct access){.footprint = footprint, .thread = index, .kind = ACCESS_WRITES}, nullptr);
    }
    CU_ASSERT(overlap_count > 2000);
    history_clear(&history, &pool);
    free_search(&found);
    nw_arena_release(&arena);
}

static void test_a_search_skips_other_columns(void)
{
    struct nw_arena arena = {};
    struct vector_clock_pool pool = {.arena = &arena};
    struct history history = {.is_global = true};
    struct access_search found = {};
    for (uint64_t column = 0; column < 1000; column++) {
        struct access tile = {.footprint = footprint_make_strided(128 * column, 128, 128000, 8), .kind = ACCESS_WRITES};
        history_find_overlapping(&history, CLASS_WRITES, &tile.footprint, &found);
        history_insert_access(&history, &pool, &tile, nullptr);
    }
    EXPECT_EQUAL(found.count, 0);
    history_clear(&history, &pool);
    free_search(&found);
    nw_arena_release(&arena);
}

static void test_compaction_preserves_distinguishable_epochs(void)
{
    static struct compactor compactor;
    struct nw_arena arena = {};
    struct history history = {.is_global = true};
    struct vector_clock_pool pool = {.arena = &arena};
    for (uint64_t tile = 0; tile < 1000; tile++)
        history_insert_access(&history, &pool,
                              &(struct access){.footprint = footprint_make_strided(256 * tile, 64, 0, 1),
                                               .epoch = tile + 1,
                                               .visible_epoch = tile + 1,
                                               .kind = ACCESS_WRITES},
                              nullptr);
    vector_clock_new(&pool, 0)->near[0] = 300;
    compactor_merge_accesses(&compactor, &history, &pool, false);
    access_list accesses = history_list_accesses(&history);
    CU_ASSERT_FATAL(accesses.count == 2);
    NW_EACH (access, &accesses)
        EXPECT_EQUAL((*access)->footprint.bursts, (*access)->epoch <= 300 ? 300 : 700);
    free(accesses.at);
    history_clear(&history, &pool);
    nw_arena_release(&arena);
}

TESTS(TEST(test_footprints_match_byte_bitmaps), TEST(test_history_finds_each_overlapping_access_once),
      TEST(test_a_search_skips_other_columns), TEST(test_compaction_preserves_distinguishable_epochs));
