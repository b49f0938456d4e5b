/* The vector pipe. It runs one vector function at a time: a start-up, its instructions back to back,
 * and a drain. A standalone instruction is a function of its own. An instruction executes in chunks, each
 * limited by its arithmetic unit and by the scratchpad's banks. With registers, a memory-based instruction is a loop
 * in its steady state, and register-level code runs in register_unit.c. */
#include "model/core/vector/vector.h"

#include <math.h>

#include "model/core/classes.h"
#include "model/core/pipe.h"
#include "model/core/vector/register_unit.h"
#include "model/core/vector/vector_chunk.h"
#include "model/core/vector/vector_code.h"
#include "model/protocol/load.h"

/* An instruction of a function starts while the last chunk of its predecessor is in the banks. */
constexpr uint32_t WINDOW_SIZE = 2;

struct vector {
    struct nw_module base;
    struct pipe pipe;
    struct scratch_out access;
    struct scratch_in accessed;
    struct instr_out simt_start;
    struct instr_in simt_done;
    uint32_t start_cycles, drain_cycles, reduce_cycles, repeat_bytes;
    struct vector_timing timing;
    bool has_registers;
    enum space space;
    struct vector_code code;

    struct function_step *remaining_steps; /* of the running function: the instructions that have not started */
    nw_time function_issue_time;
    struct pipe_entry *running_entry; /* the instruction that has chunks to send, or null */
    bool needs_code;
    struct vector_cursor cursor;
    struct scratch_transfer transfers[MAX_CHUNK_TRANSFERS];
    nw_cycle units_free_at;

    /* With registers. */
    struct memory_loop loop; /* of the running instruction */
    nw_cycle results_ready_at;
    struct pending_stores pending_stores;
    struct register_unit *register_unit; /* null until it is needed */
    bool runs_register_code;             /* from its start until its last accesses are reported */

    uint64_t operations;
    double peak_cycles; /* that `operations` take with no idle lane */
    uint64_t functions, elements, register_instructions, spill_instructions, conflict_cycles[CONFLICT_KIND_COUNT];
};

struct sent_chunk {
    struct vector_chunk chunk;
    struct pipe_entry *entry;
    nw_cycle computed_at;
    uint32_t drain_cycles; /* applies only to an instruction's last chunk */
};

enum space vector_get_space(const struct nw_module *vector)
{
    return NW_SELF(vector, struct vector)->space;
}

bool vector_has_registers(const struct nw_module *vector)
{
    return vector->class == &vector_class && NW_SELF(vector, struct vector)->has_registers;
}

uint32_t vector_get_ar_bytes(const struct nw_module *vector)
{
    const struct register_unit *unit = NW_SELF(vector, struct vector)->register_unit;
    return unit ? unit->file.ar_bytes : 0;
}

static bool vector_setup(struct nw_module *module, struct nw_error *error)
{
    struct vector *vector = NW_SELF(module, struct vector);
    vector->pipe.window = WINDOW_SIZE;
    pipe_setup(module, &vector->pipe);
    const struct nw_module *memory = nw_receiver(&vector->access);
    if (!nw_has_param(memory, "space"))
        return nw_fail(error, "access must connect to a scratchpad, but connects to %s", memory->path);
    vector->space = (enum space)nw_get_param(memory, "space");
    if (!nw_is_power_of_two(vector->repeat_bytes))
        return nw_fail(error, "repeat_bytes is %u, which is not a power of two", vector->repeat_bytes);
    return fetcher_setup(&vector->code.fetcher, error);
}

/* The cycles for `rows` of `elements` of the running instruction. */
static uint32_t compute_unit_cycles(const struct vector *vector, uint32_t rows, uint32_t elements)
{
    const struct vector_cursor *cursor = &vector->cursor;
    const struct instr *instr = cursor->instr;
    if (vector->has_registers)
        return vector_compute_loop_cycles(&vector->timing, &vector->loop,
                                          rows * (uint32_t)nw_div_ceil(elements, cursor->lane_count));
    return rows * vector_compute_unit_cycles(&vector->timing, operation_get(instr->op)->unit, instr->vector.form->rate,
                                             instr->vector.arithmetic.dtype, elements, cursor->element_bytes);
}

/* The cycles from the end of an instruction's last chunk until the pipe has drained, or 0 if the next overlaps it. */
static uint32_t finish_instruction(struct vector *vector, const struct instr *instr)
{
    if (vector->has_registers) {
        nw_cycle stored_at = vector->units_free_at + vector->loop.latency;
        vector->results_ready_at = nw_max(vector->results_ready_at, stored_at);
        vector_add_pending_store(&vector->pending_stores, instr, stored_at);
    }
    if (vector->remaining_steps && !instr_is_barrier(vector->remaining_steps->instr))
        return 0;
    vector->pending_stores.count = 0;
    return vector->drain_cycles +
           (uint32_t)(nw_max(vector->results_ready_at, vector->units_free_at) - vector->units_free_at);
}

static void send_chunk(struct vector *vector, nw_cycle now)
{
    struct pipe_entry *entry = vector->running_entry;
    struct sent_chunk *sent = nw_new(&vector->base, struct sent_chunk);
    struct scratch_access *access = &sent->chunk.access;
    entry->is_fully_sent = vector_get_next_chunk(&vector->cursor, &sent->chunk);
    entry->outstanding_count++;
    uint32_t rows = sent->chunk.rows, elements = sent->chunk.elements;
    if (sent->chunk.is_packed) {
        elements = rows * (uint32_t)nw_round_up(elements, SCRATCH_BLOCK / vector->cursor.element_bytes);
        rows = 1;
    }
    access->unit_cycles = compute_unit_cycles(vector, rows, elements);
    enum vector_unit unit = operation_get(entry->instr->op)->unit;
    if (unit != UNIT_MOVE) {
        vector->operations += (uint64_t)sent->chunk.rows * sent->chunk.elements * (unit == UNIT_FMA ? 2 : 1);
        uint64_t repeats = rows * nw_div_ceil(elements, vector->cursor.lane_count);
        double cycles = vector->has_registers ? (double)(repeats * vector->loop.issue_cycles) / vector->loop.port_count
                                              : access->unit_cycles;
        vector->peak_cycles +=
            cycles * sent->chunk.rows * sent->chunk.elements / (double)nw_max(repeats * vector->cursor.lane_count, 1);
    }
    if (entry->is_fully_sent && unit == UNIT_REDUCE && !vector->has_registers)
        access->unit_cycles += vector->reduce_cycles;
    sent->entry = entry;
    sent->computed_at = vector->units_free_at = now + access->unit_cycles;
    sent->drain_cycles = entry->is_fully_sent ? finish_instruction(vector, entry->instr) : 0;
    nw_send(&vector->access, access, now);
    if (entry->is_fully_sent)
        vector->running_entry = nullptr;
}

static void receive_chunk(struct vector *vector, nw_cycle now)
{
    struct sent_chunk *sent = (struct sent_chunk *)nw_take(&vector->accessed, now);
    struct pipe_entry *entry = sent->entry;
    for (enum conflict kind = 0; kind < CONFLICT_KIND_COUNT; kind++) {
        entry->instr->vector.conflict_cycles[kind] += sent->chunk.access.conflict_cycles[kind];
        vector->conflict_cycles[kind] += sent->chunk.access.conflict_cycles[kind];
    }
    if (!--entry->outstanding_count && entry->is_fully_sent)
        entry->done_at = nw_max(now, sent->computed_at) + sent->drain_cycles;
    nw_delete(&vector->base, sent);
}

static void begin_register_code(struct vector *vector, struct pipe_entry *entry)
{
    if (!vector->register_unit)
        vector->register_unit = register_unit_create(&vector->base, nw_get_param(nw_receiver(&vector->access), "size"));
    register_unit_begin(vector->register_unit, &vector->timing, entry->instr);
    vector->running_entry = entry;
    vector->runs_register_code = true;
}

static void send_slice(struct vector *vector, nw_cycle now)
{
    struct pipe_entry *entry = vector->running_entry;
    uint32_t jump_cycles = 0;
    struct scratch_access *access =
        register_unit_fill_slice(vector->register_unit, &vector->base, &vector->code, &jump_cycles, now);
    uint32_t fetch_cycles = jump_cycles + (access && vector->needs_code ? (uint32_t)(now - vector->units_free_at) : 0);
    entry->instr->registers.fetch_cycles += fetch_cycles;
    vector->code.fetch_cycles += fetch_cycles;
    if (!access && !vector->needs_code)
        vector->units_free_at = now + jump_cycles;
    vector->needs_code = !access;
    if (!access)
        return;
    entry->outstanding_count++;
    vector->units_free_at = now + nw_max(access->unit_cycles, 1);
    nw_send(&vector->access, access, now);
    if (register_unit_is_fully_sent(vector->register_unit) || register_unit_must_report(vector->register_unit))
        vector->running_entry = nullptr;
}

static void receive_slice(struct vector *vector, nw_cycle now)
{
    const struct register_slice *slice = (struct register_slice *)nw_take(&vector->accessed, now);
    struct pipe_entry *entry = pipe_get_entry(&vector->pipe, vector->pipe.entry_count - 1);
    for (enum conflict kind = 0; kind < CONFLICT_KIND_COUNT; kind++) {
        entry->instr->registers.conflict_cycles += slice->access.conflict_cycles[kind];
        vector->conflict_cycles[kind] += slice->access.conflict_cycles[kind];
    }
    vector->register_instructions += slice->count;
    vector->spill_instructions += slice->spill_count;
    vector->elements += slice->element_count;
    vector->operations += slice->operation_count;
    vector->peak_cycles +=
        (double)nw_min(nw_div_ceil(slice->issue_cycles, vector->timing.issue_ports), slice->access.unit_cycles);
    if (!--entry->outstanding_count && !vector->running_entry)
        entry->done_at = nw_max(now, vector->units_free_at) +
                         (register_unit_ends_function(vector->register_unit) ? vector->drain_cycles : 0);
}

static void report_register_accesses(struct vector *vector, nw_cycle now)
{
    struct instr *continuation =
        register_unit_report_accesses(vector->register_unit, &vector->base, &vector->pipe, now);
    vector->runs_register_code = continuation;
    if (continuation)
        vector->running_entry = pipe_start_instruction(&vector->base, &vector->pipe, continuation, now);
}

static void begin_instruction(struct vector *vector, struct pipe_entry *entry)
{
    vector->running_entry = entry;
    vector->needs_code = true;
    vector_init_cursor(&vector->cursor, entry->instr, vector->repeat_bytes, vector->transfers);
    if (vector->has_registers) {
        vector->loop = vector_describe_loop(&vector->timing, entry->instr, vector->cursor.lane_count,
                                            vector->cursor.element_bytes);
        vector->units_free_at = vector_find_sources_ready(&vector->pending_stores, entry->instr, vector->units_free_at);
    }
    vector->elements += (uint64_t)entry->instr->vector.rows * entry->instr->vector.elements;
}

static void begin_function(struct vector *vector, struct pipe_entry *entry, nw_cycle now)
{
    const struct function_step *first = entry->instr->op == OP_VF ? entry->instr->function.first : nullptr;
    bool is_resumed = first && first->instr->op == OP_REGISTER_CODE && first->instr->registers.program->is_resumed;
    vector->functions += !is_resumed;
    vector->units_free_at = now + (is_resumed ? 0 : vector->start_cycles);
    if (entry->instr->op != OP_VF) {
        begin_instruction(vector, entry);
        return;
    }
    vector->remaining_steps = entry->instr->function.first;
    vector->function_issue_time = entry->instr->issued;
    entry->done_at = nw_max(vector->units_free_at, now + 1);
}

static void continue_function(struct vector *vector, nw_cycle now)
{
    struct function_step *step = vector->remaining_steps;
    vector->remaining_steps = step->next;
    step->instr->issued = vector->function_issue_time;
    bool is_register_code = step->instr->op == OP_REGISTER_CODE;
    uint32_t jump_cycles =
        is_register_code ? 0
                         : vector_code_advance_pc(&vector->code, step->instr->pc, vector_get_code_bytes(step->instr));
    vector->units_free_at = now + jump_cycles;
    vector->code.fetch_cycles += jump_cycles;
    struct pipe_entry *entry = pipe_start_instruction(&vector->base, &vector->pipe, step->instr, now);
    nw_delete(&vector->base, step);
    if (is_register_code) {
        begin_register_code(vector, entry);
    } else if (entry) {
        entry->instr->vector.fetch_cycles = jump_cycles;
        begin_instruction(vector, entry);
    }
}

static bool fetch_code(struct vector *vector, nw_cycle now)
{
    struct instr *instr = vector->running_entry->instr;
    if (vector->needs_code && vector_code_fetch_instruction(&vector->base, &vector->code, instr, now)) {
        vector->needs_code = false;
        instr->vector.fetch_cycles += (uint32_t)(now - vector->units_free_at);
        vector->code.fetch_cycles += now - vector->units_free_at;
    }
    return !vector->needs_code;
}

/* The pipe has no other instruction in flight, so the link has a credit. */
static void dispatch_to_simt(struct vector *vector, struct instr *instr, nw_cycle now)
{
    if (nw_receiver(&vector->simt_start))
        nw_send(&vector->simt_start, instr, now);
    else
        nw_report(vector->base.sim, NW_ILLEGAL, instr->site, 0, "%s needs a SIMT unit, which %.*s does not have",
                  opcode_names[instr->op], NW_PARENT(&vector->base));
}

static void start_queued_instruction(struct vector *vector, nw_cycle now)
{
    struct instr *instr = nw_take(&vector->pipe.queue, now);
    vector_code_record_dequeue(&vector->code, instr);
    struct pipe_entry *entry = pipe_start_instruction(&vector->base, &vector->pipe, instr, now);
    if (entry && instr_needs_simt(instr))
        dispatch_to_simt(vector, instr, now);
    else if (entry)
        begin_function(vector, entry, now);
}

static nw_cycle vector_step(struct nw_module *module, nw_cycle now)
{
    struct vector *vector = NW_SELF(module, struct vector);
    struct pipe *pipe = &vector->pipe;
    while (nw_ready(&vector->accessed, now))
        (vector->runs_register_code ? receive_slice : receive_chunk)(vector, now);
    if (nw_ready(&vector->simt_done, now) && nw_take(&vector->simt_done, now))
        pipe_get_entry(pipe, 0)->done_at = now;
    pipe_retire_completed(module, pipe, now);
    if (vector->runs_register_code && !pipe->entry_count)
        report_register_accesses(vector, now);

    if (!vector->remaining_steps && !pipe->entry_count && nw_ready(&pipe->queue, now) && pipe_can_start(pipe, now))
        start_queued_instruction(vector, now);
    if (vector->remaining_steps && !vector->running_entry && vector->units_free_at <= now && pipe_can_start(pipe, now))
        continue_function(vector, now);
    if (vector->running_entry && vector->units_free_at <= now) {
        if (!vector->runs_register_code && fetch_code(vector, now) && nw_can_send(&vector->access, now))
            send_chunk(vector, now);
        else if (vector->runs_register_code && vector->running_entry->outstanding_count < MAX_OUTSTANDING_SLICES &&
                 nw_can_send(&vector->access, now))
            send_slice(vector, now);
    }
    vector_code_prefetch_functions(
        module, &vector->code, &pipe->queue,
        vector->remaining_steps || vector->needs_code || (vector->runs_register_code && vector->running_entry), now);

    bool needs_units = (vector->running_entry || vector->remaining_steps) && vector->units_free_at > now;
    bool can_start = vector->remaining_steps ? !vector->running_entry && !needs_units
                                             : !pipe->entry_count && nw_ready(&pipe->queue, now);
    return nw_min(needs_units ? vector->units_free_at : NW_NEVER, pipe_get_next_wake(pipe, now, can_start));
}

#define CONFLICT_STAT(name, kind, text) NW_STAT_AS(name, struct vector, conflict_cycles[kind], NW_CYCLES, text)

static void vector_gauge(struct nw_module *module, void *sink)
{
    const struct vector *vector = NW_SELF(module, struct vector);
    load_tell(sink, module,
              (struct load){LOAD_ARITHMETIC, nullptr, vector->operations, (nw_cycle)ceil(vector->peak_cycles)});
}

const struct nw_class vector_class = {
    .name = "vector",
    .help = "The vector pipe, which computes on a scratchpad.",
    .size = sizeof(struct vector),
    .setup = vector_setup,
    .step = vector_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    .gauge = vector_gauge,
    .abandon = pipe_abandon,
    // clang-format off
    .ports = NW_PORTS(
        PIPE_PORTS(struct vector),
        NW_OPTIONAL_PORT(struct vector, simt_start, instr, "Forks, to the core's SIMT unit."),
        NW_OPTIONAL_PORT(struct vector, simt_done, instr, "The same, once ended."),
        NW_PORT(struct vector, access, scratch, "Chunks of an instruction, to the scratchpad."),
        NW_PORT(struct vector, accessed, scratch, "The same, once done."),
        NW_PORT_AS("code_req", struct vector, code.fetcher.req, mem_req, NW_OPTIONAL, "To its VF I-cache."),
        NW_PORT_AS("code_rsp", struct vector, code.fetcher.rsp, mem_rsp, NW_OPTIONAL, "From it.")),
    .params = NW_PARAMS(
        NW_CHOICE_AS("pipe", struct vector, pipe.id, pipe_names, "V", "What programs call it."),
        PIPE_IN_ORDER(struct vector, "true"),
        NW_PARAM(struct vector, start_cycles, NW_CYCLES, "23", 0, NW_LONGEST_LATENCY, "To start a vector function."),
        NW_PARAM(struct vector, drain_cycles, NW_CYCLES, "12", 0, NW_LONGEST_LATENCY, "To end one, or to pass a barrier in one."),
        NW_PARAM(struct vector, reduce_cycles, NW_CYCLES, "22", 0, NW_LONGEST_LATENCY, "Without registers, added to a reduction for its last result."),
        NW_SWITCH_AS("registers", struct vector, has_registers, "false", "It computes in registers, as the 950 does; memory-based instructions are then loops."),
        NW_PARAM_AS("issue_ports", struct vector, timing.issue_ports, NW_COUNT, "2", 1, MAX_ISSUE_PORTS, "With registers: arithmetic instructions, and loads, that issue in a cycle."),
        NW_PARAM_AS("window", struct vector, timing.window, NW_COUNT, "176", 1, MAX_REGISTER_WINDOW, "With registers: instructions in flight, which issue out of order."),
        NW_PARAM(struct vector, repeat_bytes, NW_BYTES, "256", 64, SCRATCH_MAX_REPEAT_BYTES, "What it loads or stores at once, and moves in a cycle."),
        NW_PARAM_AS("width", struct vector, timing.width, NW_BYTES_PER_CYCLE, "0", 0, 4096, "Of floating add, multiply and compare, on one port. For this and the next six, 0 takes each operation's own rate."),
        NW_PARAM_AS("integer_width", struct vector, timing.integer_width, NW_BYTES_PER_CYCLE, "0", 0, 4096, "The same for integers; it also limits their vfma and reductions."),
        NW_PARAM_AS("fma_width", struct vector, timing.fma_width, NW_BYTES_PER_CYCLE, "0", 0, 4096, "Of multiply-add."),
        NW_PARAM_AS("cast_width", struct vector, timing.cast_width, NW_BYTES_PER_CYCLE, "0", 0, 4096, "Of a cast, in its wider type."),
        NW_PARAM_AS("reduce_width", struct vector, timing.reduce_width, NW_BYTES_PER_CYCLE, "0", 0, 4096, "Of a reduction."),
        NW_PARAM_AS("special_rate", struct vector, timing.special_rate, NW_COUNT, "0", 0, 4096, "Elements a cycle of exp, log and square root."),
        NW_PARAM_AS("divide_rate", struct vector, timing.divide_rate, NW_COUNT, "0", 0, 4096, "Elements a cycle of divide and reciprocal."),
        NW_PARAM_AS("prefetch_functions", struct vector, code.prefetch_functions, NW_COUNT, "4", 1, 4, "Queued functions whose code it fetches ahead."),
        NW_PARAM_AS("buffer_instructions", struct vector, code.buffer_instructions, NW_COUNT, "24", 0, 4096, "A loop of fewer machine instructions runs from the instruction buffer."),
        NW_PARAM_AS("refill_cycles", struct vector, code.refill_cycles, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "Per iteration of a longer loop.")),
    .stats = NW_STATS(
        PIPE_STATS(struct vector),
        NW_STAT(struct vector, functions, NW_COUNT, "Vector functions, lone instructions included."),
        NW_STAT(struct vector, elements, NW_COUNT, "Elements that instructions processed."),
        NW_STAT(struct vector, register_instructions, NW_COUNT, "Register-level instructions that it ran."),
        NW_STAT(struct vector, spill_instructions, NW_COUNT, "Loads and stores that were added for lack of registers."),
        NW_STAT_AS("fetch_cycles", struct vector, code.fetch_cycles, NW_CYCLES, "Time spent waiting for code."),
        NW_STAT_AS("buffered", struct vector, code.buffered_count, NW_COUNT, "Instructions that came from the instruction buffer."),
        CONFLICT_STAT("read_read_cycles", CONFLICT_READ_READ, "Time lost to reads that conflicted in a bank or group."),
        CONFLICT_STAT("write_write_cycles", CONFLICT_WRITE_WRITE, "Time lost to writes that conflicted in a group."),
        CONFLICT_STAT("read_write_cycles", CONFLICT_READ_WRITE, "Time lost to reads that conflicted with writes."),
        CONFLICT_STAT("dma_conflict_cycles", CONFLICT_DMA, "Time lost to banks that a DMA held.")),
    .probes = NW_PROBES(PIPE_PROBES(struct vector)),
    // clang-format on
};
