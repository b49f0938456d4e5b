/* A hierarchical timing wheel: which modules wake in which slot.
 *
 * The near level has an unordered linked list of wakes for each slot, which may have duplicates. Later wakes are
 * in far levels of 64 buckets, by epoch. A bitmap or an array for each slot measures a third slower. */
#pragma once

#include <assert.h>

#include "model/base/alloc.h"
#include "model/base/arith.h"

constexpr int NW_EPOCH_SLOTS = 512;
constexpr int NW_NEAR_SLOTS = 2 * NW_EPOCH_SLOTS;
constexpr int NW_FAR_LEVELS = 8;

constexpr uint64_t NW_NO_SLOT = UINT64_MAX;

struct nw_module;

/* Addresses that a step will probably access, besides its module. They are only prefetched. */
struct nw_prefetch_hints {
    const void *message, *link;
};

#define NW_NO_PREFETCH_HINTS(module) ((struct nw_prefetch_hints){module, module})

struct nw_wake {
    struct nw_wake *next;
    struct nw_module *module;
    struct nw_prefetch_hints hints;
};

struct nw_far_wake {
    uint64_t slot;
    struct nw_module *module;
};

typedef NW_VEC(struct nw_far_wake) nw_far_bucket;

struct nw_wheel {
    uint64_t horizon; /* the first slot that is far; a multiple of NW_EPOCH_SLOTS */
    uint64_t next;    /* the first slot that has not been entered */
    uint64_t occupied[NW_NEAR_SLOTS / 64];
    struct nw_wake *free_list;
    struct nw_wake *near[NW_NEAR_SLOTS];

    struct nw_arena *arena;
    uint64_t *last_far_slots; /* by module id, to drop duplicates */
    uint64_t far_occupied[NW_FAR_LEVELS];
    nw_far_bucket far[NW_FAR_LEVELS][64];
};

void nw_wheel_init(struct nw_wheel *wheel, struct nw_arena *arena, uint32_t module_count);
void nw_wheel_release(struct nw_wheel *wheel);
/* 0 if no wake is far. */
uint64_t nw_wheel_find_last_far_slot(const struct nw_wheel *wheel);

/* The slow paths of the functions below. */
void nw_wheel_add_slow_path(struct nw_wheel *wheel, uint64_t slot, struct nw_module *module);
uint64_t nw_wheel_find_first_far_slot(const struct nw_wheel *wheel);
void nw_wheel_advance_horizon(struct nw_wheel *wheel, uint64_t slot);

static inline void nw_wheel_free_wake(struct nw_wheel *wheel, struct nw_wake *wake)
{
    wake->next = wheel->free_list;
    wheel->free_list = wake;
}

static inline void nw_wheel_insert_near_wake(struct nw_wheel *wheel, uint64_t slot, struct nw_wake *wake)
{
    assert(slot >= wheel->next && slot < wheel->horizon);
    wake->next = wheel->near[slot % NW_NEAR_SLOTS];
    wheel->near[slot % NW_NEAR_SLOTS] = wake;
    wheel->occupied[slot % NW_NEAR_SLOTS / 64] |= nw_bit(slot);
}

static inline void nw_wheel_add_wake(struct nw_wheel *wheel, uint64_t slot, struct nw_module *module,
                                     struct nw_prefetch_hints hints)
{
    struct nw_wake *wake = wheel->free_list;
    if (nw_unlikely(slot >= wheel->horizon || !wake)) {
        nw_wheel_add_slow_path(wheel, slot, module);
        return;
    }
    wheel->free_list = wake->next;
    wake->module = module;
    wake->hints = hints;
    nw_wheel_insert_near_wake(wheel, slot, wake);
}

/* Reschedules a wake that nw_wheel_enter_slot returned. */
static inline void nw_wheel_move_wake(struct nw_wheel *wheel, uint64_t slot, struct nw_wake *wake)
{
    if (nw_unlikely(slot >= wheel->horizon)) {
        nw_wheel_add_slow_path(wheel, slot, wake->module);
        nw_wheel_free_wake(wheel, wake);
    } else {
        nw_wheel_insert_near_wake(wheel, slot, wake);
    }
}

/* The earliest slot with a wake, or NW_NO_SLOT. */
static inline uint64_t nw_wheel_find_first_slot(const struct nw_wheel *wheel)
{
    for (uint64_t slot = wheel->next; slot < wheel->horizon; slot = (slot | 63) + 1) {
        uint64_t occupied_bits = wheel->occupied[slot % NW_NEAR_SLOTS / 64] >> slot % 64;
        if (occupied_bits)
            return slot + nw_find_lowest_bit(occupied_bits);
    }
    return nw_wheel_find_first_far_slot(wheel);
}

/* Enters the earliest slot, and returns its wakes. The caller must move or free each. */
static inline struct nw_wake *nw_wheel_enter_slot(struct nw_wheel *wheel, uint64_t slot)
{
    wheel->next = slot + 1;
    if (nw_unlikely(slot + NW_EPOCH_SLOTS >= wheel->horizon))
        nw_wheel_advance_horizon(wheel, slot);
    wheel->occupied[slot % NW_NEAR_SLOTS / 64] &= ~nw_bit(slot);
    struct nw_wake *due = wheel->near[slot % NW_NEAR_SLOTS];
    wheel->near[slot % NW_NEAR_SLOTS] = nullptr;
    return due;
}
