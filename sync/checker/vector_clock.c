#include "sync/checker/vector_clock.h"

#include <string.h>

/* A big-endian Patricia trie with reference counts. An operation returns one of its operands if the result equals
 * it, so that equal subtries tend to be one object. */
struct epoch_trie {
    uint64_t key;        /* of a branch, the bits above `branch_bit` */
    uint64_t branch_bit; /* 0 in a leaf */
    uint32_t reference_count, traversal;
    struct epoch_trie *children[2];
    uint32_t epoch_count;      /* PIPE_COUNT in the leaf of a program; otherwise 0 */
    bool has_successor;        /* in its lineage */
    uint64_t lineage, version; /* of a branch; see continue_lineage() */
    uint64_t epochs[];
};

static struct epoch_trie *create_node(struct vector_clock_pool *pool, uint64_t key, uint32_t epoch_count)
{
    struct epoch_trie *node = nw_arena_alloc_pooled(pool->arena, sizeof(*node) + epoch_count * sizeof(uint64_t));
    *node = (struct epoch_trie){.key = key, .reference_count = 1, .epoch_count = epoch_count};
    return node;
}

static struct epoch_trie *retain_trie(struct epoch_trie *trie)
{
    if (trie)
        trie->reference_count++;
    return trie;
}

static void free_trie(struct vector_clock_pool *pool, struct epoch_trie *trie)
{
    for (int side = 0; side < 2 && trie->branch_bit; side++)
        if (!--trie->children[side]->reference_count)
            free_trie(pool, trie->children[side]);
    nw_arena_free_pooled(pool->arena, trie, sizeof(*trie) + trie->epoch_count * sizeof(uint64_t));
}

static inline void release_trie(struct vector_clock_pool *pool, struct epoch_trie *trie)
{
    if (trie && !--trie->reference_count)
        free_trie(pool, trie);
}

static uint64_t get_prefix(uint64_t key, uint64_t branch_bit)
{
    return key & -(branch_bit << 1);
}

/* Whether all keys of `inner` belong in one child of `outer`. */
static bool is_below(const struct epoch_trie *inner, const struct epoch_trie *outer)
{
    return outer->branch_bit > inner->branch_bit && get_prefix(inner->key, outer->branch_bit) == outer->key;
}

static bool is_same_position(const struct epoch_trie *a, const struct epoch_trie *b)
{
    return a->branch_bit == b->branch_bit && a->key == b->key;
}

/* A lineage is a sequence of branches, each of which is a superset of the earlier ones. Comparing two of them takes
 * constant time, so a chain of atomics does not visit every core's epochs at each step. `branch` is the new union of
 * `a` and `b`. */
static void continue_lineage(struct epoch_trie *branch, struct epoch_trie *a, struct epoch_trie *b)
{
    bool can_follow_a = !a->has_successor && is_same_position(a, branch),
         can_follow_b = !b->has_successor && is_same_position(b, branch);
    if (!can_follow_a && !can_follow_b)
        return;
    struct epoch_trie *predecessor = can_follow_a && (!can_follow_b || a->lineage < b->lineage) ? a : b;
    predecessor->has_successor = true;
    branch->lineage = predecessor->lineage;
}

/* Consumes the references in `children`. Reuses `a` or `b` if it has those children. */
static struct epoch_trie *create_branch(struct vector_clock_pool *pool, struct epoch_trie *children[2],
                                        struct epoch_trie *a, struct epoch_trie *b, bool is_union)
{
    if (!children[0] || !children[1])
        return children[!children[0]];
    struct epoch_trie *existing = b->children[0] == children[0] && b->children[1] == children[1]   ? b
                                  : a->children[0] == children[0] && a->children[1] == children[1] ? a
                                                                                                   : nullptr;
    if (existing) {
        children[0]->reference_count--;
        children[1]->reference_count--;
        return retain_trie(existing);
    }
    uint64_t branch_bit = UINT64_C(1) << (63 - __builtin_clzll(children[0]->key ^ children[1]->key));
    struct epoch_trie *branch = create_node(pool, get_prefix(children[0]->key, branch_bit), 0);
    bool is_swapped = children[0]->key & branch_bit;
    branch->branch_bit = branch_bit;
    branch->children[0] = children[is_swapped];
    branch->children[1] = children[!is_swapped];
    branch->lineage = branch->version = ++pool->branch_count;
    if (is_union)
        continue_lineage(branch, a, b);
    return branch;
}

static bool has_all_epochs(const struct epoch_trie *leaf, const struct epoch_trie *other)
{
    for (uint32_t pipe = 0; pipe < leaf->epoch_count; pipe++)
        if (leaf->epochs[pipe] < other->epochs[pipe])
            return false;
    return true;
}

static struct epoch_trie *combine_leaves(struct vector_clock_pool *pool, struct epoch_trie *a, struct epoch_trie *b,
                                         bool is_union)
{
    if (is_union ? has_all_epochs(b, a) : has_all_epochs(a, b))
        return retain_trie(b);
    if (is_union ? has_all_epochs(a, b) : has_all_epochs(b, a))
        return retain_trie(a);
    struct epoch_trie *leaf = create_node(pool, a->key, PIPE_COUNT);
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        leaf->epochs[pipe] = (a->epochs[pipe] > b->epochs[pipe]) == is_union ? a->epochs[pipe] : b->epochs[pipe];
    return leaf;
}

/* The keys of `trie` whose `bit`, which is not below its own branch, has the value `side`. */
static struct epoch_trie *get_half(struct epoch_trie *trie, uint64_t bit, bool side)
{
    if (trie->branch_bit == bit)
        return trie->children[side];
    return ((trie->key & bit) != 0) == side ? trie : nullptr;
}

/* Returns a new reference to the union or the intersection. */
static struct epoch_trie *combine_tries(struct vector_clock_pool *pool, struct epoch_trie *a, struct epoch_trie *b,
                                        bool is_union)
{
    if (a == b)
        return retain_trie(a);
    if (!a || !b)
        return is_union ? retain_trie(a ? a : b) : nullptr;
    if (a->lineage && a->lineage == b->lineage)
        return retain_trie((a->version > b->version) == is_union ? a : b);
    if (is_same_position(a, b) && !a->branch_bit)
        return combine_leaves(pool, a, b, is_union);
    struct epoch_trie *children[2];
    if (is_same_position(a, b) || is_below(a, b) || is_below(b, a)) {
        uint64_t bit = nw_max(a->branch_bit, b->branch_bit);
        for (int side = 0; side < 2; side++)
            children[side] = combine_tries(pool, get_half(a, bit, side), get_half(b, bit, side), is_union);
    } else if (is_union) {
        children[0] = retain_trie(a);
        children[1] = retain_trie(b);
    } else {
        return nullptr;
    }
    return create_branch(pool, children, a, b, is_union);
}

static inline void update_trie(struct vector_clock_pool *pool, struct epoch_trie **into, struct epoch_trie *other,
                               bool is_union)
{
    if (*into == other)
        return;
    struct epoch_trie *previous = *into;
    *into = combine_tries(pool, previous, other, is_union);
    release_trie(pool, previous);
}

static bool is_trie_superset(const struct epoch_trie *outer, const struct epoch_trie *inner)
{
    if (!inner || !outer || inner == outer)
        return !inner || outer;
    if (outer->lineage && outer->lineage == inner->lineage && outer->version > inner->version)
        return true;
    if (is_below(inner, outer))
        return is_trie_superset(outer->children[!!(inner->key & outer->branch_bit)], inner);
    if (!is_same_position(outer, inner))
        return false;
    return has_all_epochs(outer, inner) && is_trie_superset(outer->children[0], inner->children[0]) &&
           is_trie_superset(outer->children[1], inner->children[1]);
}

static const struct epoch_trie *find_leaf(const struct epoch_trie *trie, uint64_t key)
{
    while (trie && trie->branch_bit)
        trie = trie->children[!!(key & trie->branch_bit)];
    return trie && trie->key == key ? trie : nullptr;
}

struct vector_clock *vector_clock_new(struct vector_clock_pool *pool, uint64_t program)
{
    struct vector_clock *clock = nw_arena_alloc_pooled(pool->arena, sizeof(*clock));
    *clock = (struct vector_clock){.program = program, .reference_count = 1, .next = pool->first};
    if (pool->first)
        pool->first->previous = clock;
    return pool->first = clock;
}

void vector_clock_delete(struct vector_clock_pool *pool, struct vector_clock *clock)
{
    if (!clock || --clock->reference_count)
        return;
    *(clock->previous ? &clock->previous->next : &pool->first) = clock->next;
    if (clock->next)
        clock->next->previous = clock->previous;
    release_trie(pool, clock->far);
    release_trie(pool, clock->marks);
    release_trie(pool, clock->takes);
    nw_arena_free_pooled(pool->arena, clock, sizeof(*clock));
}

void vector_clock_release_pool(struct vector_clock_pool *pool)
{
    while (pool->first)
        vector_clock_delete(pool, pool->first);
}

/* Adds the near epochs of `source` to the far epochs of `clock`. */
static void add_far_epochs(struct vector_clock_pool *pool, struct vector_clock *clock,
                           const struct vector_clock *source)
{
    static const uint64_t no_epochs[PIPE_COUNT];
    if (!memcmp(source->near, no_epochs, sizeof(no_epochs)))
        return;
    struct epoch_trie *leaf = create_node(pool, source->program, PIPE_COUNT);
    memcpy(leaf->epochs, source->near, sizeof(source->near));
    update_trie(pool, &clock->far, leaf, true);
    release_trie(pool, leaf);
}

void vector_clock_join(struct vector_clock_pool *pool, struct vector_clock **into, const struct vector_clock *source)
{
    if (!source)
        return;
    struct vector_clock *clock = *into = *into ? *into : vector_clock_new(pool, source->program);
    update_trie(pool, &clock->far, source->far, true);
    update_trie(pool, &clock->marks, source->marks, true);
    update_trie(pool, &clock->takes, source->takes, true);
    if (clock->program != source->program) {
        add_far_epochs(pool, clock, source);
        return;
    }
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        clock->near[pipe] = nw_max(clock->near[pipe], source->near[pipe]);
}

void vector_clock_intersect(struct vector_clock_pool *pool, struct vector_clock *clock,
                            const struct vector_clock *other)
{
    if (!clock)
        return;
    update_trie(pool, &clock->far, other ? other->far : nullptr, false);
    update_trie(pool, &clock->marks, other ? other->marks : nullptr, false);
}

void vector_clock_widen(struct vector_clock_pool *pool, struct vector_clock *clock)
{
    add_far_epochs(pool, clock, clock);
    memset(clock->near, 0, sizeof(clock->near));
    clock->program = 0;
}

void vector_clock_add_mark(struct vector_clock_pool *pool, struct vector_clock **into, uint64_t key)
{
    struct epoch_trie *leaf = create_node(pool, key, 0);
    vector_clock_join(pool, into, &(struct vector_clock){.marks = leaf});
    release_trie(pool, leaf);
}

void vector_clock_add_takes(struct vector_clock_pool *pool, struct vector_clock *clock, uint64_t counter,
                            enum pipe_id pipe, uint64_t count)
{
    struct epoch_trie *leaf = create_node(pool, counter, PIPE_COUNT);
    memset(leaf->epochs, 0, PIPE_COUNT * sizeof(*leaf->epochs));
    leaf->epochs[pipe] = count;
    update_trie(pool, &clock->takes, leaf, true);
    release_trie(pool, leaf);
}

uint64_t vector_clock_count_takes(const struct vector_clock *clock, uint64_t counter)
{
    const struct epoch_trie *leaf = find_leaf(clock->takes, counter);
    uint64_t count = 0;
    for (int pipe = 0; leaf && pipe < PIPE_COUNT; pipe++)
        count += leaf->epochs[pipe];
    return count;
}

bool vector_clock_has_mark(const struct vector_clock *clock, uint64_t key)
{
    return clock && find_leaf(clock->marks, key);
}

uint64_t vector_clock_get_far_epoch(const struct vector_clock *clock, uint64_t program, enum pipe_id pipe)
{
    const struct epoch_trie *leaf = clock ? find_leaf(clock->far, program) : nullptr;
    return leaf ? leaf->epochs[pipe] : 0;
}

bool vector_clock_is_superset(const struct vector_clock *clock, const struct vector_clock *other)
{
    return !other || (is_trie_superset(clock ? clock->far : nullptr, other->far) &&
                      is_trie_superset(clock ? clock->marks : nullptr, other->marks));
}

static void list_program_epochs(uint64_t program, const uint64_t epochs[PIPE_COUNT], key_list *keys)
{
    for (uint32_t pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (epochs[pipe])
            nw_push(keys, make_instruction_key(program % nw_bit(CORE_BITS) * PIPE_COUNT + pipe, epochs[pipe]));
}

static void list_trie_epochs(struct epoch_trie *trie, uint32_t traversal, key_list *keys)
{
    if (!trie || trie->traversal == traversal)
        return;
    trie->traversal = traversal;
    if (trie->branch_bit) {
        list_trie_epochs(trie->children[0], traversal, keys);
        list_trie_epochs(trie->children[1], traversal, keys);
    } else if (trie->epoch_count) {
        list_program_epochs(trie->key, trie->epochs, keys);
    } else {
        nw_push(keys, trie->key - 1);
        nw_push(keys, trie->key);
    }
}

void vector_clock_list_known_epochs(struct vector_clock_pool *pool, key_list *keys)
{
    pool->traversal_count++;
    for (const struct vector_clock *clock = pool->first; clock; clock = clock->next) {
        list_program_epochs(clock->program, clock->near, keys);
        list_trie_epochs(clock->far, pool->traversal_count, keys);
        list_trie_epochs(clock->marks, pool->traversal_count, keys);
    }
}
