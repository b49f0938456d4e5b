#include "model/base/queue.h"
#include "testbench/tests/support/test.h"

struct item {
    unsigned id;
    struct item *next;
};

struct item_queue {
    NW_QUEUE_OF(struct item);
};

/* Pops every item, and expects the ids 0 to `count - 1` in order. */
static void expect_ascending_ids(struct item_queue *queue, unsigned count)
{
    unsigned popped_count = 0;
    while (queue->first && popped_count < count)
        EXPECT_EQUAL(nw_queue_pop(queue)->id, popped_count++);
    EXPECT_EQUAL(popped_count, count);
    CU_ASSERT_PTR_NULL(queue->first);
}

static void test_pop_returns_items_in_push_order(void)
{
    struct item items[] = {{.id = 0}, {.id = 1}, {.id = 2}}, *cursor = items;
    struct item_queue queue = {};
    for (unsigned i = 0; i < 3; i++)
        nw_queue_push(&queue, cursor++);
    CU_ASSERT_PTR_EQUAL(cursor, items + 3); /* each push evaluates its item once */
    expect_ascending_ids(&queue, 3);
}

static void test_push_ignores_stale_pointers(void)
{
    struct item previous = {.id = 0}, item = {.id = 0, .next = &previous};
    struct item_queue queue = {};
    nw_queue_push(&queue, &previous);
    expect_ascending_ids(&queue, 1);
    nw_queue_push(&queue, &item);
    CU_ASSERT_PTR_NULL(previous.next);
    expect_ascending_ids(&queue, 1);
}

static void test_splice_appends_chain(void)
{
    constexpr unsigned item_count = 5;
    for (unsigned split = 0; split < item_count - 1; split++) {
        struct item items[item_count];
        struct item_queue queue = {}, chain = {};
        for (unsigned i = 0; i < item_count; i++)
            items[i].id = i;
        for (unsigned i = 0; i < item_count - 1; i++)
            nw_queue_push(i < split ? &queue : &chain, &items[i]);
        nw_queue_splice(&queue, chain.first, chain.last);
        nw_queue_push(&queue, &items[item_count - 1]);
        expect_ascending_ids(&queue, item_count);
    }
}

TESTS(TEST(test_pop_returns_items_in_push_order), TEST(test_push_ignores_stale_pointers),
      TEST(test_splice_appends_chain));
