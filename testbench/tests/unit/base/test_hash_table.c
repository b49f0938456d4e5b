#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"
#include "model/base/hash_table.h"
#include "testbench/tests/support/test.h"

constexpr uint64_t KEY_COUNT = 5000;

/* Maps `i << 48` to `i + 1`, in descending order. The keys include 0, and differ only in their high bits. */
static struct nw_hash_table *create_filled_table(void)
{
    struct nw_hash_table *table = nullptr;
    for (uint64_t i = KEY_COUNT; i-- > 0;) {
        table = nw_hash_reserve(table, 1);
        nw_hash_insert(table, i << 48, nullptr, nullptr)->value = i + 1;
    }
    return table;
}

static void test_growth_preserves_entries(void)
{
    struct nw_hash_table *table = create_filled_table();
    EXPECT_EQUAL(table->count, KEY_COUNT);
    for (uint64_t i = 0; i < 2 * KEY_COUNT; i++)
        EXPECT_EQUAL(nw_hash_find(table, i << 48, nullptr, nullptr)->value, i < KEY_COUNT ? i + 1 : 0);
    free(table);
}

static void test_insert_returns_existing_entry(void)
{
    struct nw_hash_table *table = create_filled_table();
    EXPECT_EQUAL(nw_hash_insert(table, 0, nullptr, nullptr)->value, 1);
    EXPECT_EQUAL(table->count, KEY_COUNT);
    free(table);
}

static void test_reserve_covers_requested_insertions(void)
{
    for (size_t count = 0; count < 600; count++) {
        struct nw_hash_table *table = nw_hash_reserve(nullptr, count);
        CU_ASSERT(nw_is_power_of_two(table->capacity) && table->capacity >= 2 * count);
        free(table);
    }
}

static bool has_text(const struct nw_hash_entry *entry, const void *text)
{
    return !strcmp(entry->pointer, text);
}

static void test_colliding_keys_stay_distinct_after_growth(void)
{
    static const char *const texts[] = {"first", "second", "third"};
    constexpr uint64_t key = 7;
    struct nw_hash_table *table = nw_hash_reserve(nullptr, NW_LENGTH(texts));
    for (size_t i = 0; i < NW_LENGTH(texts); i++)
        nw_hash_insert(table, key, has_text, texts[i])->pointer = texts[i];
    table = nw_hash_reserve(table, KEY_COUNT);
    EXPECT_EQUAL(table->count, NW_LENGTH(texts));
    for (size_t i = 0; i < NW_LENGTH(texts); i++)
        CU_ASSERT_PTR_EQUAL(nw_hash_find(table, key, has_text, texts[i])->pointer, texts[i]);
    CU_ASSERT_PTR_NULL(nw_hash_find(table, key, has_text, "fourth")->pointer);
    free(table);
}

static void test_sort_orders_entries_by_key(void)
{
    struct nw_hash_table *table = create_filled_table();
    nw_hash_sort_entries(table);
    for (uint64_t i = 0; i < KEY_COUNT; i++) {
        EXPECT_EQUAL(table->entries[i].key, i << 48);
        EXPECT_EQUAL(table->entries[i].value, i + 1);
    }
    free(table);
}

static void test_string_hash_matches_fnv1a_vectors(void)
{
    EXPECT_EQUAL(nw_hash_string(""), 0xcbf29ce484222325);
    EXPECT_EQUAL(nw_hash_string("foobar"), 0x85944171f73967e8);
}

TESTS(TEST(test_growth_preserves_entries), TEST(test_insert_returns_existing_entry),
      TEST(test_reserve_covers_requested_insertions), TEST(test_colliding_keys_stay_distinct_after_growth),
      TEST(test_sort_orders_entries_by_key), TEST(test_string_hash_matches_fnv1a_vectors));
