/* Detects races between the threads of a block, in shared memory and in GM. A barrier orders all threads; see
 * thread_order.h for the rest. Sharing a warp implies no order. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/core/simt/thread_order.h"
#include "model/core/simt/unit.h"

constexpr uint64_t CELLS_PER_PAGE = 64;
/* Pages are kept for reuse until there are this many at a barrier. */
constexpr size_t MAX_KEPT_PAGES = 8192;

/* One thread's access. `tick` counts the unit's warp accesses, so that cells never need clearing. */
struct thread_access {
    uint32_t tick;
    uint16_t thread, step;
};

/* A cell has its last store, and the last loads and atomics of two distinct threads: one differs from the next
 * accessor. Each kind has its own pages, so a buffer pays only for the kinds that can conflict in it. */
enum { ACCESS_KIND_COUNT = SIMT_ATOMIC - SIMT_LOAD + 1 };

/* How the kernel uses the buffer of a step. */
struct buffer_use {
    uint8_t kinds;      /* a bit for each simt_op, from SIMT_LOAD */
    uint8_t cell_shift; /* log2 of its smallest element */
};

struct races {
    uint32_t tick, barrier_tick;
    struct thread_order order;
    struct buffer_use *uses;     /* by step */
    struct nw_hash_table *pages; /* arrays of struct thread_access */
};

/* The pages of one memory that the lanes of an access have reached. */
struct page_cursor {
    uint64_t key;
    struct thread_access *pages[ACCESS_KIND_COUNT];
};

static void free_pages(struct races *races)
{
    for (size_t i = 0; races->pages && i < races->pages->capacity; i++)
        free((void *)races->pages->entries[i].pointer);
    free(races->pages);
    races->pages = nullptr;
}

void races_free_state(struct simt *unit)
{
    if (unit->races) {
        thread_order_free(&unit->races->order);
        free_pages(unit->races);
        free(unit->races->uses);
    }
    free(unit->races);
}

static uint8_t get_kind_bit(enum simt_op op)
{
    return (uint8_t)(1U << (op - SIMT_LOAD));
}

/* All of UB counts as one buffer, since a pointer may address it as a whole. So does all memory, if a step may
 * access any buffer. */
static struct nw_hash_entry *get_buffer_entry(const struct simt *unit, struct nw_hash_table *buffers,
                                              const struct simt_step *step)
{
    const struct simt_pointer *pointer = get_step_pointer(unit, step);
    uint64_t key = pointer->space == SPACE_GM ? pointer->base : UINT64_MAX - pointer->space;
    return nw_hash_insert(buffers, unit->has_unknown_buffers ? 0 : key, nullptr, nullptr);
}

void races_begin_fork(struct simt *unit)
{
    constexpr int SIZES_SHIFT = 8;
    if (!unit->races)
        unit->races = nw_alloc(1, sizeof(*unit->races));
    const struct simt_step *steps = unit->kernel->steps;
    struct nw_hash_table *buffers = nullptr;
    for (const struct simt_step *step = steps; step->op != SIMT_END; step++) {
        if (simt_is_access(step->op)) {
            buffers = nw_hash_reserve(buffers, 1);
            get_buffer_entry(unit, buffers, step)->value |= get_kind_bit(step->op) | (uint64_t)step->bytes
                                                                                         << SIZES_SHIFT;
        }
    }
    unit->races->uses = nw_resize(unit->races->uses, unit->kernel->step_count, sizeof(struct buffer_use));
    for (const struct simt_step *step = steps; step->op != SIMT_END; step++) {
        uint64_t use = simt_is_access(step->op) ? get_buffer_entry(unit, buffers, step)->value : 0;
        if (use)
            unit->races->uses[step - steps] =
                (struct buffer_use){(uint8_t)use, (uint8_t)nw_find_lowest_bit(use >> SIZES_SHIFT)};
    }
    free(buffers);
    races_record_barrier(unit);
}

void races_record_barrier(struct simt *unit)
{
    struct races *races = unit->races;
    if (!races)
        return;
    races->barrier_tick = races->tick;
    thread_order_reset(&races->order, unit->thread_count);
    if (races->pages && races->pages->count > MAX_KEPT_PAGES)
        free_pages(races);
}

void races_record_fence(struct simt *unit, const struct warp *warp)
{
    EACH_LANE (lane, unit->races ? warp->mask : 0)
        thread_order_fence(&unit->races->order, warp->number * WARP_LANES + lane, unit->races->tick);
}

void races_join_lanes(struct simt *unit, const struct warp *warp)
{
    uint64_t word = UINT64_MAX - warp->number; /* that of no address */
    EACH_LANE (lane, unit->races ? warp->mask : 0)
        thread_order_release(&unit->races->order, warp->number * WARP_LANES + lane, word);
    EACH_LANE (lane, unit->races ? warp->mask : 0)
        thread_order_acquire(&unit->races->order, warp->number * WARP_LANES + lane, word);
}

static const char *get_access_verb(const struct simt_step *step)
{
    return step->op == SIMT_LOAD ? "reads" : step->op == SIMT_STORE ? "writes" : "updates";
}

static void report_race(struct simt *unit, struct thread_access earlier, struct thread_access later, uint64_t address)
{
    struct thread_access first = earlier.step <= later.step ? earlier : later;
    struct thread_access second = earlier.step <= later.step ? later : earlier;
    const struct simt_step *a = &unit->kernel->steps[first.step], *b = &unit->kernel->steps[second.step];
    const struct simt_pointer *pointer = get_step_pointer(unit, &unit->kernel->steps[later.step]);
    struct nw_sim *sim = unit->base.sim;
    if (nw_report_repeat(sim, NW_RACE, a->site, b->site))
        return;
    nw_report(sim, NW_RACE, a->site, b->site,
              "in %s, thread %s %s element %" PRIu64 " of %s (line %d) and thread %s %s it (line %d), with no order "
              "between the two. %s",
              format_block(unit).text, format_thread(unit, first.thread).text, get_access_verb(a),
              (address - pointer->base) / a->bytes, pointer->name, nw_site_get_location(sim, a->site).line,
              format_thread(unit, second.thread).text, get_access_verb(b), nw_site_get_location(sim, b->site).line,
              a->site == b->site ? "Give each thread elements of its own, use an atomic, or put syncthreads() between "
                                   "the read and the write"
                                 : "Put syncthreads() between them, and in a loop also between iterations");
}

/* A poll does not race with the write that it waits for. */
static void check_other_thread(struct simt *unit, struct thread_access earlier, struct thread_access later,
                               uint64_t address)
{
    const struct simt_step *a = &unit->kernel->steps[earlier.step], *b = &unit->kernel->steps[later.step];
    if (!a->is_poll && !b->is_poll &&
        !thread_order_is_after(&unit->races->order, later.thread, earlier.thread, earlier.tick))
        report_race(unit, earlier, later, address);
}

static inline size_t count_slots(enum simt_op op)
{
    return op == SIMT_STORE ? 1 : 2;
}

/* `key` has two free bits for the kind. Only the pages of `kinds` are needed, and only that of `op` is created. */
static void move_cursor(struct races *races, struct page_cursor *cursor, uint64_t key, unsigned kinds, enum simt_op op)
{
    races->pages = nw_hash_reserve(races->pages, 1);
    cursor->key = key;
    for (unsigned kind = 0; kind < ACCESS_KIND_COUNT; kind++) {
        struct nw_hash_entry *entry =
            kinds >> kind & 1 ? nw_hash_find(races->pages, key | kind, nullptr, nullptr) : nullptr;
        if (entry && !entry->pointer && SIMT_LOAD + kind == op)
            nw_hash_insert(races->pages, key | kind, nullptr, nullptr)->pointer =
                nw_alloc(CELLS_PER_PAGE * count_slots(op), sizeof(struct thread_access));
        cursor->pages[kind] = entry ? (struct thread_access *)entry->pointer : nullptr;
    }
}

static inline void check_cell(struct simt *unit, const struct page_cursor *cursor, size_t cell, enum simt_op op,
                              struct thread_access current, uint64_t address)
{
    for (enum simt_op other = SIMT_LOAD; other <= SIMT_ATOMIC; other++) {
        const struct thread_access *page = cursor->pages[other - SIMT_LOAD];
        for (size_t slot = 0; page && (other != op || op == SIMT_STORE) && slot < count_slots(other); slot++) {
            struct thread_access earlier = page[cell * count_slots(other) + slot];
            if (nw_unlikely(earlier.tick > unit->races->barrier_tick && earlier.thread != current.thread))
                check_other_thread(unit, earlier, current, address);
        }
    }
    struct thread_access *slots = cursor->pages[op - SIMT_LOAD];
    assert(slots);
    slots += cell * count_slots(op);
    if (op != SIMT_STORE && slots[0].thread != current.thread)
        slots[1] = slots[0];
    slots[0] = current;
}

void races_check_access(struct simt *unit, const struct warp *warp, const struct simt_step *step,
                        const struct lane_access *access)
{
    struct races *races = unit->races;
    struct buffer_use use = races->uses[access->step_index];
    bool can_race = step->op == SIMT_STORE || use.kinds != get_kind_bit(step->op);
    bool releases = step->op == SIMT_ATOMIC || (step->op == SIMT_STORE && use.kinds != get_kind_bit(SIMT_STORE));
    if (!can_race && !releases)
        return;
    uint64_t space = get_step_pointer(unit, step)->space != SPACE_GM;
    struct page_cursor cursor = {.key = UINT64_MAX};
    races->tick++;
    EACH_LANE (lane, access->lanes) {
        struct thread_access current = {races->tick, (uint16_t)(warp->number * WARP_LANES + lane),
                                        (uint16_t)access->step_index};
        uint64_t address = access->addresses[lane], word = address << 1 | space;
        if (access->op == MEM_ATOMIC || step->is_poll)
            thread_order_acquire(&races->order, current.thread, word);
        for (uint64_t cell = address >> use.cell_shift; can_race && cell < (address + access->bytes) >> use.cell_shift;
             cell++) {
            uint64_t key = cell / CELLS_PER_PAGE << 5 | (uint64_t)use.cell_shift << 3 | space << 2;
            if (key != cursor.key)
                move_cursor(races, &cursor, key, use.kinds, step->op);
            check_cell(unit, &cursor, cell % CELLS_PER_PAGE, step->op, current, address);
        }
        if (releases && races->order.threads)
            thread_order_release(&races->order, current.thread, word);
    }
}
