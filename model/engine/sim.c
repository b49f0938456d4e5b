#include "model/engine/sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void nw_sim_free(struct nw_sim *sim)
{
    if (!sim)
        return;
    NW_EACH (module, &sim->modules)
        if ((*module)->class->release)
            (*module)->class->release(*module);
    NW_EACH (finding, &sim->findings)
        free(finding->message);
    free(sim->clocks.at);
    free(sim->modules.at);
    free(sim->ordered.at);
    free(sim->links.at);
    free(sim->findings.at);
    free(sim->files.at);
    free(sim->library_calls.at);
    free(sim->library_sites);
    nw_wheel_release(&sim->wheel);
    nw_arena_release(&sim->arena);
    free(sim);
}

/* The number of cache lines of a module's state to prefetch, and how many steps ahead. */
constexpr size_t PREFETCH_LINES = 7;
constexpr size_t PREFETCH_DISTANCE = 3;
/* A system with at most this many modules and links fits the host's cache, and needs no prefetching. */
constexpr size_t MAX_CACHED_OBJECTS = 2048;

static inline uint64_t compute_wake_slot(const struct nw_module *module, nw_cycle now, nw_cycle next)
{
    return nw_cycle_to_time(module->clock, nw_max(next, now + 1)) / NW_SLOT_PS;
}

/* Steps the module and reuses `wake` for its next step. Returns false if `wake` was a duplicate. */
[[gnu::always_inline]] static inline bool step_module(struct nw_wheel *wheel, struct nw_wake *wake)
{
    struct nw_module *module = wake->module;
    nw_cycle now = module->clock->now;
    if (nw_unlikely(module->stepped_at == now)) {
        nw_wheel_free_wake(wheel, wake);
        return false;
    }
    module->stepped_at = now;
    nw_cycle next = module->step(module, now);
    if (next == NW_NEVER) {
        nw_wheel_free_wake(wheel, wake);
        return true;
    }
    nw_wheel_move_wake(wheel, compute_wake_slot(module, now, next), wake);
    return true;
}

nw_cycle nw_sim_defer_step(struct nw_module *module, nw_cycle)
{
    module->sim->deferred[module->step_order_index / 64] |= nw_bit(module->step_order_index);
    module->sim->deferred_count++;
    return NW_NEVER;
}

[[gnu::noinline]] static void step_deferred_modules(struct nw_sim *sim)
{
    for (size_t word = 0; sim->deferred_count; word++) {
        for (uint64_t pending_bits = sim->deferred[word]; pending_bits;
             pending_bits &= pending_bits - 1, sim->deferred_count--) {
            struct nw_module *module = sim->ordered.at[word * 64 + nw_find_lowest_bit(pending_bits)];
            nw_cycle now = module->stepped_at, next = module->class->step(module, now);
            if (next != NW_NEVER)
                nw_wheel_add_wake(&sim->wheel, compute_wake_slot(module, now, next), module,
                                  NW_NO_PREFETCH_HINTS(module));
        }
        sim->deferred[word] = 0;
    }
}

/* Shuffles the list `wakes` by recursive random partitioning; advances `random`. */
static struct nw_wake *shuffle_wakes(struct nw_wake *wakes, uint64_t *random)
{
    if (!wakes || !wakes->next)
        return wakes;
    struct nw_wake *halves[2] = {};
    for (struct nw_wake *wake; (wake = wakes);) {
        struct nw_wake **half = &halves[nw_random(random) & 1];
        wakes = wake->next;
        wake->next = *half;
        *half = wake;
    }
    struct nw_wake *first = shuffle_wakes(halves[0], random), **end = &first;
    while (*end)
        end = &(*end)->next;
    *end = shuffle_wakes(halves[1], random);
    return first;
}

/* Prefetches what the step for `wake` will access, and returns the next wake. */
[[gnu::always_inline]] static inline const struct nw_wake *prefetch_wake(const struct nw_wake *wake)
{
    if (!wake)
        return nullptr;
    __builtin_prefetch(wake->next);
    nw_prefetch(wake->module, PREFETCH_LINES * NW_CACHE_LINE);
    nw_prefetch(wake->hints.message, (size_t)2 * NW_CACHE_LINE);
    __builtin_prefetch(wake->hints.link);
    return wake->next;
}

[[gnu::always_inline]] static inline uint64_t run_slot(struct nw_sim *sim, uint64_t slot, bool prefetches)
{
    struct nw_wake *due = nw_wheel_enter_slot(&sim->wheel, slot);
    if (nw_unlikely(sim->shuffle_state))
        due = shuffle_wakes(due, &sim->shuffle_state);
    const struct nw_wake *ahead = due;
    for (size_t i = 0; prefetches && i < PREFETCH_DISTANCE; i++)
        ahead = prefetch_wake(ahead);
    uint64_t step_count = 0;
    do {
        struct nw_wake *wake = due;
        due = wake->next;
        if (prefetches)
            ahead = prefetch_wake(ahead);
        step_count += step_module(&sim->wheel, wake);
    } while (due);
    if (sim->deferred_count)
        step_deferred_modules(sim);
    return step_count;
}

static inline void set_clocks(struct nw_sim *sim, uint64_t slot)
{
    NW_EACH (clock, &sim->clocks)
        clock->now = nw_time_to_cycle(clock, slot * NW_SLOT_PS);
}

/* Advances the clocks, so that statistics at a time limit do not depend on when a module last stepped. */
static void advance_to_slot(struct nw_sim *sim, uint64_t empty_slot)
{
    nw_wheel_enter_slot(&sim->wheel, empty_slot);
    set_clocks(sim, empty_slot);
}

[[gnu::always_inline]] static inline uint64_t run_slots(struct nw_sim *sim, bool prefetches)
{
    uint64_t last_slot = sim->time_limit / NW_SLOT_PS, step_count = 0;
    while (sim->stop == NW_RUNNING && step_count < sim->slice_events) {
        uint64_t slot = nw_wheel_find_first_slot(&sim->wheel);
        if (slot > last_slot) {
            sim->stop = slot == NW_NO_SLOT ? NW_IDLE : NW_TIME_LIMIT;
            if (sim->stop == NW_TIME_LIMIT && last_slot >= sim->wheel.next)
                advance_to_slot(sim, last_slot);
            break;
        }
        set_clocks(sim, slot);
        step_count += run_slot(sim, slot, prefetches);
    }
    return step_count;
}

enum nw_stop nw_sim_slice(struct nw_sim *sim, uint64_t max_events)
{
    sim->slice_events = max_events;
    bool fits_cache = sim->modules.count + sim->links.count <= MAX_CACHED_OBJECTS;
    sim->event_count +=
        fits_cache ? run_slots(sim, false) : run_slots(sim, true); /* a constant specialises each loop */
    enum nw_stop stop = sim->stop;
    if (stop < NW_HALTED)
        sim->stop = NW_RUNNING;
    return stop;
}

void nw_sim_report_stuck(struct nw_sim *sim)
{
    NW_EACH (module, &sim->modules)
        if ((*module)->class->stuck)
            (*module)->class->stuck(*module);
}

static void settle_statistics(struct nw_module *module)
{
    struct nw_loose_timing *timing = module->sim->loose_timing;
    if (timing && timing->settled_slot != module->sim->wheel.next) {
        timing->settled_slot = module->sim->wheel.next;
        timing->settle(timing);
    }
    if (module->class->settle)
        module->class->settle(module, module->clock->now);
}

void nw_sim_flush_probes(struct nw_sim *sim)
{
    NW_EACH (module, &sim->modules) {
        settle_statistics(*module);
        if ((*module)->class->abandon)
            (*module)->class->abandon(*module);
    }
}

struct nw_module *nw_sim_find(const struct nw_sim *sim, const char *path)
{
    NW_EACH (module, &sim->modules)
        if (!strcmp((*module)->path, path))
            return *module;
    return nullptr;
}

uint64_t nw_read_stat(struct nw_module *module, const struct nw_stat *stat)
{
    settle_statistics(module);
    return *(const uint64_t *)((const char *)module + stat->offset);
}

bool nw_sim_stat(struct nw_sim *sim, const char *name, uint64_t *total, struct nw_error *error)
{
    const char *dot = strrchr(name, '.');
    bool matched = false;
    *total = 0;
    NW_EACH (module, &sim->modules) {
        NW_EACH_DECLARED (stat, (*module)->class->stats) {
            if (dot && !strcmp(stat->name, dot + 1) &&
                nw_is_selected_instance(name, (*module)->class, (*module)->path)) {
                *total += nw_read_stat(*module, stat);
                matched = true;
            }
        }
    }
    if (matched)
        return true;

    struct nw_suggestion suggestion = {.input = name};
    NW_EACH (module, &sim->modules) {
        NW_EACH_DECLARED (stat, (*module)->class->stats) {
            char candidate[128];
            snprintf(candidate, sizeof(candidate), "%s.%s", (*module)->class->name, stat->name);
            nw_suggestion_add_candidate(&suggestion, candidate);
        }
    }
    return nw_fail(error, "no module has a statistic '%s'%s", name, suggestion.hint);
}
