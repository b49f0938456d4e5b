/* A program: the source of one core's instructions. A testbench supplies it. */
#pragma once

#include "model/protocol/instr.h"

/* The state of the scalar pipe that `program.next` may read. */
struct fetch_context {
    const struct nw_module *scalar;
    nw_cycle now;
    union element loaded_value; /* by the last ld or atom */
    uint64_t stack_address;     /* of the core's stack, in GM */
};

struct program {
    /* Fills in the next instruction; OP_END is the last. The scalar pipe selects the pipe of a copy or
     * a prefetch. After a fault, it must stop the simulation and return false. */
    bool (*next)(struct program *program, const struct fetch_context *fetch, struct instr *instr);
    struct sync_participant party;
    bool is_ffts_base_unset;               /* its launch leaves FFTS_BASE_ADDR unset */
    uint32_t entry_address, preload_bytes; /* its code in GM, and the size that a kick-start preloads */
    uint64_t stack_address;                /* set by the launcher */
};

/* From the launcher to a core, and back when the program has ended. */
NW_PROTOCOL(program, struct program);
