/* Runs a vector pipe's OP_REGISTER_CODE: sends it to the scratchpad in slices, and then reports the bytes that it
 * accessed as instructions of no duration. */
#pragma once

#include "model/core/pipe.h"
#include "model/core/vector/register_execute.h"
#include "model/core/vector/register_schedule.h"
#include "model/core/vector/vector_code.h"

constexpr uint32_t MAX_OUTSTANDING_SLICES = 2;

struct register_slice {
    struct scratch_access access;
    struct register_file *file;
    uint32_t count;
    uint32_t element_count, operation_count, issue_cycles; /* of its arithmetic */
    uint32_t spill_count;
    struct {
        struct register_instruction *instruction;
        struct register_operands operands;
    } steps[SLICE_INSTRUCTIONS];
};

struct register_unit {
    struct register_file file;
    struct instr instr; /* of the running program */
    struct register_cursor cursor;
    bool has_advanced_pc; /* to the instruction at `cursor` */
    uint32_t sent_count;
    struct register_slice slices[MAX_OUTSTANDING_SLICES];
};

struct register_unit *register_unit_create(struct nw_module *vector, uint64_t memory_bytes);
void register_unit_begin(struct register_unit *unit, const struct vector_timing *timing, const struct instr *instr);

/* Fetches instructions into the next slice. Returns null if the first one's code is missing. Adds the cycles of its
 * jumps, which `unit_cycles` includes, to `jump_cycles`. */
struct scratch_access *register_unit_fill_slice(struct register_unit *unit, struct nw_module *vector,
                                                struct vector_code *code, uint32_t *jump_cycles, nw_cycle now);

static inline bool register_unit_is_fully_sent(const struct register_unit *unit)
{
    return unit->cursor.executed_count == unit->file.program->executed_count;
}

static inline bool register_unit_ends_function(const struct register_unit *unit)
{
    return register_unit_is_fully_sent(unit) && !unit->file.program->is_suspended;
}

/* Whether it must report its accesses before it continues, to bound their memory. */
bool register_unit_must_report(const struct register_unit *unit);

/* Needs a pipe with nothing in flight. Returns the instruction that continues the program, or null if it has ended. */
struct instr *register_unit_report_accesses(struct register_unit *unit, struct nw_module *vector, struct pipe *pipe,
                                            nw_cycle now);
