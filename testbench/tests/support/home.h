/* A fixture with one home agent, L2, two DRAM channels and two drivers: `core` is connected directly, and `cpu`
 * through a private cache. */
#pragma once

#include "testbench/tests/support/rig.h"

struct home_options {
    const char *l2, *ha, *cache, *dram; /* settings; null for none */
    unsigned depth;                     /* of every link; 0 for the default of 64 */
    bool incoherent;                    /* the home agent does not snoop the cache */
    uint64_t reorder_seed;              /* if not 0, seeds random delays that reorder requests and responses */
};

struct home {
    struct nw_sim *sim;
    struct nw_module *core, *cpu;
};

struct home home_build(struct home_options options);

/* Queues a shareable command. A write or atomic sends `count` bytes of `value`. */
struct driver_command *home_send_command(struct nw_module *driver, enum mem_op op, uint64_t address, uint32_t count,
                                         uint8_t value);
/* The same with a hint; runs the simulation until it is idle. */
struct driver_command *home_run_command(struct nw_module *driver, enum mem_op op, uint64_t address, uint32_t count,
                                        uint8_t value, enum mem_hint hint);

static inline uint8_t home_load_byte(struct nw_module *driver, uint64_t address)
{
    return home_run_command(driver, MEM_READ, address, 1, 0, HINT_FIRST_VICTIM)->bytes[0];
}

static inline void home_store_byte(struct nw_module *driver, uint64_t address, uint8_t value)
{
    home_run_command(driver, MEM_WRITE, address, 1, value, HINT_FIRST_VICTIM);
}
