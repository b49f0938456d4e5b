/* The wheel against a sorted list, under seeded random operations. */
#include <stdlib.h>
#include <string.h>

#include "model/engine/module.h"
#include "testbench/tests/support/test.h"

constexpr int MAX_MODULES = 300;

struct fixture {
    struct nw_wheel wheel;
    struct nw_arena arena;
    struct nw_module modules[MAX_MODULES];
    NW_VEC(struct nw_far_wake) reference; /* latest first, with no duplicates */
    uint64_t random;
};

static void init_fixture(struct fixture *fixture, uint64_t seed)
{
    *fixture = (struct fixture){.random = seed};
    nw_wheel_init(&fixture->wheel, &fixture->arena, MAX_MODULES);
    for (uint32_t id = 0; id < MAX_MODULES; id++)
        fixture->modules[id] = (struct nw_module){.id = id, .stepped_at = NW_NEVER};
}

static void add_to_reference(struct fixture *fixture, struct nw_far_wake wake)
{
    size_t index = 0;
    NW_EACH (other, &fixture->reference) {
        if (other->slot == wake.slot && other->module == wake.module)
            return;
        index += other->slot > wake.slot;
    }
    nw_push(&fixture->reference, wake);
    memmove(&fixture->reference.at[index + 1], &fixture->reference.at[index],
            (fixture->reference.count - 1 - index) * sizeof(wake));
    fixture->reference.at[index] = wake;
}

static void add_wake(struct fixture *fixture, struct nw_far_wake wake)
{
    nw_wheel_add_wake(&fixture->wheel, wake.slot, wake.module, NW_NO_PREFETCH_HINTS(wake.module));
    add_to_reference(fixture, wake);
}

/* Reschedules a few of the slot's wakes, to near or far slots. */
static void enter_next_slot(struct fixture *fixture)
{
    uint64_t slot = fixture->reference.at[fixture->reference.count - 1].slot;
    CU_ASSERT_EQUAL_FATAL(nw_wheel_find_first_slot(&fixture->wheel), slot);
    size_t woken_count = 0;
    for (struct nw_wake *wake = nw_wheel_enter_slot(&fixture->wheel, slot), *next; wake; wake = next) {
        next = wake->next;
        woken_count += wake->module->stepped_at != slot;
        wake->module->stepped_at = slot;
        if (nw_random_below(&fixture->random, 8)) {
            nw_wheel_free_wake(&fixture->wheel, wake);
        } else {
            uint64_t later = slot + 1 + nw_random_below(&fixture->random, (uint64_t)2 * NW_NEAR_SLOTS);
            add_to_reference(fixture, (struct nw_far_wake){later, wake->module});
            nw_wheel_move_wake(&fixture->wheel, later, wake);
        }
    }
    for (; fixture->reference.count && fixture->reference.at[fixture->reference.count - 1].slot == slot; woken_count--)
        CU_ASSERT_EQUAL_FATAL(fixture->reference.at[--fixture->reference.count].module->stepped_at, slot);
    CU_ASSERT_EQUAL_FATAL(woken_count, 0);
}

static void drain_and_release(struct fixture *fixture)
{
    while (fixture->reference.count)
        enter_next_slot(fixture);
    EXPECT_EQUAL(nw_wheel_find_first_slot(&fixture->wheel), NW_NO_SLOT);
    nw_wheel_release(&fixture->wheel);
    nw_arena_release(&fixture->arena);
    free(fixture->reference.at);
}

/* Covers delays of every magnitude, slots on the boundaries between levels, and occupied slots. */
static struct nw_far_wake create_random_wake(struct fixture *fixture, uint32_t module_count, unsigned delay_bits)
{
    uint64_t *random = &fixture->random, next = fixture->wheel.next,
             span = nw_bit(nw_random_below(random, delay_bits + 1));
    struct nw_far_wake wake = {next + nw_random_below(random, span),
                               &fixture->modules[nw_random_below(random, module_count)]};
    uint64_t kind = nw_random_below(random, 8);
    if (kind == 0)
        wake.slot = (next | (span - 1)) + nw_random_below(random, 3);
    if (kind > 5 && fixture->reference.count) {
        struct nw_far_wake pending = fixture->reference.at[nw_random_below(random, fixture->reference.count)];
        wake = (struct nw_far_wake){pending.slot, kind == 6 ? pending.module : wake.module};
    }
    return wake;
}

static void compare_with_reference(uint32_t module_count, unsigned delay_bits, uint64_t seed)
{
    struct fixture fixture;
    init_fixture(&fixture, seed);
    for (int round = 0; round < 40; round++) {
        size_t target_count = 1 + nw_random_below(&fixture.random, round % 2 ? 300 : 4);
        for (int operation = 0; operation < 400; operation++) {
            if (fixture.reference.count > nw_random_below(&fixture.random, 2 * target_count))
                enter_next_slot(&fixture);
            else
                add_wake(&fixture, create_random_wake(&fixture, module_count, delay_bits));
        }
    }
    drain_and_release(&fixture);
}

static void test_wheel_matches_sorted_list(void)
{
    static const uint32_t module_counts[] = {1, 5, MAX_MODULES};
    static const unsigned delay_bits[] = {3, 10, 12, 17, 24, 44};
    for (size_t i = 0; i < NW_LENGTH(module_counts); i++)
        for (size_t j = 0; j < NW_LENGTH(delay_bits); j++)
            compare_with_reference(module_counts[i], delay_bits[j], 10 * i + j);
}

static void test_every_level_delivers_wakes(void)
{
    struct fixture fixture;
    init_fixture(&fixture, 1);
    for (unsigned bit = 0; bit <= 55; bit++) {
        add_wake(&fixture, (struct nw_far_wake){nw_bit(bit), &fixture.modules[0]});
        add_wake(&fixture, (struct nw_far_wake){nw_bit(bit) - 1, &fixture.modules[1]});
    }
    drain_and_release(&fixture);
}

static void test_duplicate_far_wakes_are_dropped(void)
{
    struct fixture fixture;
    init_fixture(&fixture, 1);
    for (int i = 0; i < 100; i++)
        add_wake(&fixture, (struct nw_far_wake){NW_NEAR_SLOTS, &fixture.modules[0]});
    EXPECT_EQUAL(fixture.wheel.far[0][NW_NEAR_SLOTS / NW_EPOCH_SLOTS].count, 1);
    drain_and_release(&fixture);
}

TESTS(TEST(test_wheel_matches_sorted_list), TEST(test_every_level_delivers_wakes),
      TEST(test_duplicate_far_wakes_are_dropped));
