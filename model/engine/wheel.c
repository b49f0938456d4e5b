#include "model/engine/wheel.h"

#include <stdlib.h>

#include "model/engine/module.h"

constexpr int DIGIT_BITS = 6;
constexpr int WAKES_PER_BLOCK = 256;

void nw_wheel_init(struct nw_wheel *wheel, struct nw_arena *arena, uint32_t module_count)
{
    *wheel = (struct nw_wheel){
        .horizon = NW_NEAR_SLOTS,
        .arena = arena,
        .last_far_slots = nw_arena_alloc(arena, module_count, sizeof(uint64_t)),
    };
}

void nw_wheel_release(struct nw_wheel *wheel)
{
    for (int level = 0; level < NW_FAR_LEVELS; level++)
        for (int digit = 0; digit < 64; digit++)
            free(wheel->far[level][digit].at);
}

/* An epoch's level is that of its highest digit that differs from the horizon's. */
static unsigned compute_level(const struct nw_wheel *wheel, uint64_t epoch)
{
    return nw_find_highest_bit((epoch ^ wheel->horizon / NW_EPOCH_SLOTS) | 1) / DIGIT_BITS;
}

static unsigned compute_digit(uint64_t epoch, unsigned level)
{
    return (epoch >> (level * DIGIT_BITS)) % 64;
}

static void insert_far_wake(struct nw_wheel *wheel, struct nw_far_wake wake)
{
    uint64_t epoch = wake.slot / NW_EPOCH_SLOTS;
    unsigned level = compute_level(wheel, epoch), digit = compute_digit(epoch, level);
    nw_push(&wheel->far[level][digit], wake);
    wheel->far_occupied[level] |= nw_bit(digit);
}

void nw_wheel_add_slow_path(struct nw_wheel *wheel, uint64_t slot, struct nw_module *module)
{
    if (slot < wheel->horizon) {
        struct nw_wake *wakes = nw_arena_alloc(wheel->arena, WAKES_PER_BLOCK, sizeof(*wakes));
        for (int i = WAKES_PER_BLOCK - 1; i > 0; i--)
            nw_wheel_free_wake(wheel, &wakes[i]);
        wakes[0] = (struct nw_wake){.module = module, .hints = NW_NO_PREFETCH_HINTS(module)};
        nw_wheel_insert_near_wake(wheel, slot, &wakes[0]);
    } else if (wheel->last_far_slots[module->id] != slot) {
        wheel->last_far_slots[module->id] = slot;
        insert_far_wake(wheel, (struct nw_far_wake){slot, module});
    }
}

uint64_t nw_wheel_find_first_far_slot(const struct nw_wheel *wheel)
{
    uint64_t first = NW_NO_SLOT;
    for (int level = 0; level < NW_FAR_LEVELS && first == NW_NO_SLOT; level++)
        if (wheel->far_occupied[level])
            NW_EACH (wake, &wheel->far[level][nw_find_lowest_bit(wheel->far_occupied[level])])
                first = nw_min(first, wake->slot);
    return first;
}

uint64_t nw_wheel_find_last_far_slot(const struct nw_wheel *wheel)
{
    uint64_t last = 0;
    for (int level = NW_FAR_LEVELS - 1; level >= 0 && !last; level--)
        if (wheel->far_occupied[level])
            NW_EACH (wake, &wheel->far[level][nw_find_highest_bit(wheel->far_occupied[level])])
                last = nw_max(last, wake->slot);
    return last;
}

/* Empties a bucket into the levels below it. */
static void cascade_bucket(struct nw_wheel *wheel, unsigned level, unsigned digit)
{
    nw_far_bucket *bucket = &wheel->far[level][digit];
    NW_EACH (wake, bucket) {
        if (wake->slot < wheel->horizon)
            nw_wheel_add_wake(wheel, wake->slot, wake->module, NW_NO_PREFETCH_HINTS(wake->module));
        else
            insert_far_wake(wheel, *wake);
    }
    bucket->count = 0;
    wheel->far_occupied[level] &= ~nw_bit(digit);
}

/* No far wake lies between the old horizon's epoch and the new one. */
static void move_horizon(struct nw_wheel *wheel, uint64_t epoch)
{
    unsigned previous_digit = compute_digit(wheel->horizon / NW_EPOCH_SLOTS, 0), level = compute_level(wheel, epoch);
    wheel->horizon = epoch * NW_EPOCH_SLOTS;
    cascade_bucket(wheel, 0, previous_digit);
    if (level)
        cascade_bucket(wheel, level, compute_digit(epoch, level));
}

void nw_wheel_advance_horizon(struct nw_wheel *wheel, uint64_t slot)
{
    uint64_t epoch = slot / NW_EPOCH_SLOTS, next = wheel->next;
    wheel->next = slot; /* the slot being entered may itself be far */
    if (epoch > wheel->horizon / NW_EPOCH_SLOTS)
        move_horizon(wheel, epoch);
    while (wheel->horizon / NW_EPOCH_SLOTS < epoch + 2)
        move_horizon(wheel, wheel->horizon / NW_EPOCH_SLOTS + 1);
    wheel->next = next;
}
