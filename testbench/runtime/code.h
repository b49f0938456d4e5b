/* Where code lies in GM. A program's call sites follow one another in the order in which its task first reaches
 * them, as if its helpers were inlined. */
#pragma once

#include "testbench/runtime/state.h"

struct program_code {
    uint32_t entry, site_bytes;
    uint32_t preload_bytes;
    struct nw_hash_table *pcs; /* by site; may be null */
};

/* Assigns the program its address, and loads it into L2 and the TLBs. False if the run is interrupted. */
bool load_program_code(struct nw_runtime *runtime, const struct nw_program *program, struct program_code *code);
uint32_t get_site_pc(struct program_code *code, nw_site site);

/* The address of the vector function whose code has this hash, or 0 after a failure. */
uint32_t load_function_code(struct nw_runtime *runtime, uint64_t hash, uint32_t bytes);
