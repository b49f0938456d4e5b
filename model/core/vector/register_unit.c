#include "model/core/vector/register_unit.h"

#include "model/core/vector/vector_ops.h"

constexpr size_t MAX_ACCESS_RECORDS = 4096;

struct register_unit *register_unit_create(struct nw_module *vector, uint64_t memory_bytes)
{
    struct register_unit *unit = nw_module_alloc(vector, 1, struct register_unit);
    unit->file.sim = vector->sim;
    unit->file.hazards =
        nw_arena_reserve(vector->arena, nw_div_ceil(memory_bytes, SCRATCH_BLOCK), sizeof(*unit->file.hazards));
    return unit;
}

void register_unit_begin(struct register_unit *unit, const struct vector_timing *timing, const struct instr *instr)
{
    unit->instr = *instr;
    unit->cursor = (struct register_cursor){};
    register_schedule_program(timing, instr->registers.program);
    register_begin_program(&unit->file, instr->registers.program);
}

static void execute_slice(const struct scratch_access *access, struct nw_store *store)
{
    struct register_slice *slice = (struct register_slice *)access;
    struct register_program *program = slice->file->program;
    slice->file->store = store;
    program->transfers.count = 0;
    slice->element_count = slice->operation_count = slice->issue_cycles = slice->spill_count = 0;
    for (uint32_t i = 0; i < slice->count; i++) {
        struct register_instruction *instruction = slice->steps[i].instruction;
        register_execute_instruction(slice->file, instruction, slice->steps[i].operands);
        if (instruction->spilled_inputs | instruction->spilled_results)
            slice->spill_count += (uint32_t)__builtin_popcount(instruction->spilled_inputs) +
                                  (uint32_t)__builtin_popcount(instruction->spilled_results);
        if (instruction->unit != UNIT_MOVE) {
            slice->element_count += instruction->element_count;
            slice->operation_count += instruction->element_count * (instruction->unit == UNIT_FMA ? 2 : 1);
            slice->issue_cycles += instruction->issue_cycles;
        }
    }
    slice->access.transfers = program->transfers.at;
    slice->access.transfer_count = (uint32_t)program->transfers.count;
}

/* The scheduled time of the first `count` instructions, interpolated within a slice. */
static uint64_t get_scheduled_cycles(const struct register_program *program, uint32_t count)
{
    uint32_t slice = count / SLICE_INSTRUCTIONS, offset = count % SLICE_INSTRUCTIONS;
    uint64_t start = slice ? program->slice_ends.at[slice - 1] : 0;
    uint64_t length = nw_min(SLICE_INSTRUCTIONS, program->executed_count - slice * SLICE_INSTRUCTIONS);
    return offset ? start + (program->slice_ends.at[slice] - start) * offset / length : start;
}

struct scratch_access *register_unit_fill_slice(struct register_unit *unit, struct nw_module *vector,
                                                struct vector_code *code, uint32_t *jump_cycles, nw_cycle now)
{
    struct register_program *program = unit->file.program;
    struct register_cursor *cursor = &unit->cursor;
    struct register_slice *slice = &unit->slices[unit->sent_count % MAX_OUTSTANDING_SLICES];
    struct instr fetched = {};
    uint64_t start_cycles = get_scheduled_cycles(program, cursor->executed_count);
    slice->count = 0;
    do {
        struct register_instruction *instruction = register_cursor_get_instruction(program, cursor);
        fetched.site = instruction->site;
        fetched.pc = unit->instr.pc +
                     (program->is_unrolled ? cursor->executed_count * MACHINE_INSTRUCTION_BYTES : instruction->pc);
        if (!unit->has_advanced_pc)
            *jump_cycles += vector_code_advance_pc(code, fetched.pc, MACHINE_INSTRUCTION_BYTES);
        unit->has_advanced_pc = !vector_code_fetch_instruction(vector, code, &fetched, now);
        if (unit->has_advanced_pc)
            break;
        slice->steps[slice->count].instruction = instruction;
        slice->steps[slice->count++].operands = register_cursor_advance(program, cursor);
    } while (cursor->executed_count % SLICE_INSTRUCTIONS && !register_unit_is_fully_sent(unit));
    if (!slice->count)
        return nullptr;
    unit->sent_count++;
    slice->file = &unit->file;
    slice->access = (struct scratch_access){
        .unit_cycles = (uint32_t)(get_scheduled_cycles(program, cursor->executed_count) - start_cycles) + *jump_cycles,
        .site = unit->instr.site,
        .compute = execute_slice,
    };
    return &slice->access;
}

bool register_unit_must_report(const struct register_unit *unit)
{
    return unit->file.program->accesses.count >= MAX_ACCESS_RECORDS;
}

/* Joins the first records of `accesses` that are evenly spaced, each as one burst. */
static struct operand join_accesses(const struct register_access *accesses, size_t count)
{
    const struct register_access *first = accesses;
    struct operand operand = {.address = first->address, .bytes = first->bytes, .stride = first->bytes, .bursts = 1};
    for (const struct register_access *next = first + 1; next < first + count; next++, operand.bursts++) {
        uint64_t stride = next->address - next[-1].address;
        if (next->epoch != first->epoch || next->is_write != first->is_write || next->is_moved != first->is_moved ||
            next->site != first->site || next->bytes != first->bytes || next->source_offset != first->source_offset ||
            (operand.bursts > 1 && stride != operand.stride))
            break;
        operand.stride = stride;
    }
    return operand;
}

struct instr *register_unit_report_accesses(struct register_unit *unit, struct nw_module *vector, struct pipe *pipe,
                                            nw_cycle now)
{
    struct register_program *program = unit->file.program;
    register_merge_accesses(program);
    for (size_t i = 0; i < program->accesses.count;) {
        const struct register_access *access = &program->accesses.at[i];
        struct operand operand = join_accesses(access, program->accesses.count - i);
        operand.space = program->space;
        operand.sub = program->sub;
        i += operand.bursts;
        struct instr *instr = nw_new(vector, struct instr);
        *instr = (struct instr){.op = access->is_write ? OP_REGISTER_STORE : OP_REGISTER_LOAD,
                                .pipe = unit->instr.pipe,
                                .site = access->site,
                                .issued = unit->instr.issued,
                                .register_load = {access->is_moved, access->source_offset}};
        *(access->is_write ? &instr->to : &instr->from[0]) = operand;
        pipe_start_instruction(vector, pipe, instr, now)->done_at = now;
        pipe->free_at = now;
        pipe_retire_completed(vector, pipe, now);
    }
    program->accesses.count = 0;
    if (register_unit_is_fully_sent(unit)) {
        if (!program->is_suspended)
            register_program_release(program);
        unit->file.program = nullptr;
        return nullptr;
    }
    struct instr *continuation = nw_new(vector, struct instr);
    *continuation = unit->instr;
    return continuation;
}
