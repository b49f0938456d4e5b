/* The engine's part of a module's state, and the engine services that modules use. */
#pragma once

#include "model/engine/class.h"
#include "model/engine/wheel.h"

struct nw_sim;

struct nw_module {
    nw_cycle (*step)(struct nw_module *module, nw_cycle now); /* its class's, unless that is `ordered` */
    struct nw_clock *clock;
    nw_cycle stepped_at; /* so that wakes for one cycle make one step */
    struct nw_arena *arena;
    uint32_t id;                    /* its index in path order, whatever the order of the netlist */
    uint32_t step_order_index : 24; /* the same among the modules that are `ordered` */
    bool is_recorded;               /* a listener receives its signals */
    struct nw_sim *sim;
    const struct nw_class *class;
    const char *path;
};

/* The state that begins with `module`. */
#define NW_SELF(module, type) ((type *)((char *)(module) - NW_OFFSET(type, base, struct nw_module)))

/* Returns the length of the parent's path, or of the whole path for a top-level module. */
int nw_get_parent_path_length(const struct nw_module *module);
/* The parent's path, as the arguments of "%.*s". */
#define NW_PARENT(module) nw_get_parent_path_length(module), (module)->path

/* The value of a number, switch or choice that the module's class declares. */
uint64_t nw_get_param(const struct nw_module *module, const char *name);
bool nw_has_param(const struct nw_module *module, const char *name);
/* Whether two modules of one class have the same clock and parameter values. */
bool nw_has_same_params(const struct nw_module *a, const struct nw_module *b);

static inline nw_time nw_time_of(const struct nw_module *module, nw_cycle cycle)
{
    return nw_cycle_to_time(module->clock, cycle);
}

static inline void nw_schedule_wake(const struct nw_clock *clock, nw_cycle cycle, struct nw_module *module,
                                    struct nw_prefetch_hints hints)
{
    nw_wheel_add_wake(clock->wheel, nw_cycle_to_time(clock, cycle) / NW_SLOT_PS, module, hints);
}

/* Schedules a step at a future `cycle`. During setup, cycle 0 is in the future. */
static inline void nw_wake(const struct nw_module *module, nw_cycle cycle)
{
    nw_schedule_wake(module->clock, cycle, (struct nw_module *)module, NW_NO_PREFETCH_HINTS(module));
}

/* The first cycle that the simulation has not reached: for a testbench that feeds a module. */
static inline nw_cycle nw_next_cycle(const struct nw_module *module)
{
    return nw_time_to_cycle(module->clock, module->clock->wheel->next * NW_SLOT_PS);
}

/* Zeroed memory that lasts as long as the simulation. */
#define nw_module_alloc(module, count, type) ((type *)nw_arena_alloc((module)->arena, count, sizeof(type)))
/* The same, for sparsely accessed memory. */
#define nw_module_reserve(module, count, type) ((type *)nw_arena_reserve((module)->arena, count, sizeof(type)))

/* Pooled messages, not zeroed. Any module may delete a message that another allocated. */
#define nw_new(module, type) ((type *)nw_arena_alloc_pooled((module)->arena, sizeof(type)))
#define nw_delete(module, pointer) nw_arena_free_pooled((module)->arena, pointer, sizeof(*(pointer)))
