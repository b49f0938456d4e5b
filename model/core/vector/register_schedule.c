/* Registers are renamed, so an instruction issues in the first cycle in which its sources are ready and its port is
 * free; its result then waits for a write port. Older instructions have priority, and at most `window` are in flight;
 * they retire in order.
 *
 * Once the state at the start of an iteration repeats, the remaining periods of the loop are skipped. The schedule of a
 * whole program is cached too. */
#include "model/core/vector/register_schedule.h"

#include <stdlib.h>
#include <string.h>

/* Each is the first of a pair. */
enum resource { ISSUE_PORT = 0, SLOW_UNIT = 2, MEMORY_PORT = 4, WRITE_PORT = 6, RESOURCE_COUNT = 8 };

constexpr uint64_t REBASE_CYCLES = 4096;

struct scheduler {
    const struct vector_timing *timing;
    struct register_program *program;
    uint64_t *ready_at;                       /* by register */
    uint64_t retired_at[MAX_REGISTER_WINDOW]; /* a ring buffer, whose oldest entry is at `window_index` */
    uint32_t window_index;
    uint64_t last_retired_at;
    uint64_t last_done_at[PORT_NONE], barrier_ends_at[PORT_NONE]; /* by port */

    NW_VEC(uint8_t) busy; /* for each cycle from `base` on, a bit for each resource */
    uint64_t base;
    uint64_t first_free[RESOURCE_COUNT]; /* lower bounds */

    uint64_t scheduled_count, skipped_cycles;
};

/* No later instruction issues before this cycle. */
static uint64_t get_dispatch_cycle(const struct scheduler *scheduler)
{
    return scheduler->retired_at[scheduler->window_index];
}

static bool is_free(const struct scheduler *scheduler, unsigned resource, uint64_t cycle, uint32_t cycles)
{
    uint64_t end = nw_min(cycle + cycles - scheduler->base, scheduler->busy.count);
    for (uint64_t i = cycle - scheduler->base; i < end; i++)
        if (scheduler->busy.at[i] >> resource & 1)
            return false;
    return true;
}

static void reserve_resource(struct scheduler *scheduler, unsigned resource, uint64_t cycle, uint32_t cycles)
{
    while (scheduler->busy.count < cycle + cycles - scheduler->base)
        nw_push(&scheduler->busy, 0);
    for (uint32_t i = 0; i < cycles; i++)
        scheduler->busy.at[cycle - scheduler->base + i] |= (uint8_t)(1U << resource);
}

static uint64_t find_first_free(struct scheduler *scheduler, unsigned resource)
{
    uint64_t cycle = nw_max(scheduler->first_free[resource], get_dispatch_cycle(scheduler));
    while (!is_free(scheduler, resource, cycle, 1))
        cycle++;
    return scheduler->first_free[resource] = cycle;
}

static void drop_past_cycles(struct scheduler *scheduler)
{
    uint64_t count = nw_min(get_dispatch_cycle(scheduler) - scheduler->base, scheduler->busy.count);
    if (count < REBASE_CYCLES)
        return;
    scheduler->busy.count -= count;
    memmove(scheduler->busy.at, scheduler->busy.at + count, scheduler->busy.count);
    scheduler->base += count;
}

/* Returns the cycle in which the last of `count` results, which are computed by `cycle`, gets a write port. */
static uint64_t reserve_write_ports(struct scheduler *scheduler, uint64_t cycle, unsigned count)
{
    for (unsigned port = 0; count;) {
        if (is_free(scheduler, WRITE_PORT + port, cycle, 1)) {
            reserve_resource(scheduler, WRITE_PORT + port, cycle, 1);
            count--;
        } else if (++port == REGISTER_WRITE_PORTS) {
            port = 0;
            cycle++;
        }
    }
    return cycle;
}

/* Returns the cycle in which its result is ready. Stores have the second port of the scratchpad. */
static uint64_t issue_instruction(struct scheduler *scheduler, const struct register_instruction *instruction,
                                  uint64_t ready_at)
{
    bool is_slow = vector_is_slow_unit(instruction->unit), is_arithmetic = instruction->port == PORT_ARITHMETIC;
    unsigned first = is_slow ? SLOW_UNIT : is_arithmetic ? ISSUE_PORT : MEMORY_PORT + (instruction->port == PORT_STORE);
    unsigned end = first + (instruction->issues_alone ? 1 : scheduler->timing->issue_ports);
    uint32_t cycles = instruction->issue_cycles;
    uint64_t cycle = nw_max(ready_at, nw_min(find_first_free(scheduler, first), find_first_free(scheduler, end - 1)));
    for (;; cycle++) {
        for (unsigned resource = first; resource < end; resource++) {
            unsigned port = resource - SLOW_UNIT + ISSUE_PORT;
            if (!is_free(scheduler, resource, cycle, cycles) || (is_slow && !is_free(scheduler, port, cycle, 1)))
                continue;
            reserve_resource(scheduler, resource, cycle, cycles);
            if (is_slow)
                reserve_resource(scheduler, port, cycle, 1);
            return reserve_write_ports(scheduler, cycle + nw_max(instruction->latency, cycles),
                                       instruction->vector_result_count);
        }
    }
}

static void schedule_barrier(struct scheduler *scheduler, enum local_barrier kinds)
{
    uint64_t *ends_at = scheduler->barrier_ends_at;
    if (kinds & BARRIER_STORE_LOAD)
        ends_at[PORT_LOAD] = scheduler->last_done_at[PORT_STORE];
    if (kinds & BARRIER_LOAD_STORE)
        ends_at[PORT_STORE] = nw_max(ends_at[PORT_STORE], scheduler->last_done_at[PORT_LOAD]);
    if (kinds & BARRIER_STORE_STORE)
        ends_at[PORT_STORE] = nw_max(ends_at[PORT_STORE], scheduler->last_done_at[PORT_STORE]);
}

/* A spilled register is stored after each write, and loaded before each read. */
static const struct register_instruction spill_load = {
    .port = PORT_LOAD, .latency = REGISTER_LOAD_LATENCY, .vector_result_count = 1, .issue_cycles = 1};
static const struct register_instruction spill_store = {
    .port = PORT_STORE, .latency = REGISTER_STORE_LATENCY, .issues_alone = true, .issue_cycles = 1};

static void schedule_instruction(struct scheduler *scheduler, const struct register_instruction *instruction)
{
    uint64_t *ready_at = scheduler->ready_at;
    if (instruction->op == REG_BARRIER)
        schedule_barrier(scheduler, instruction->mode);
    if (instruction->port != PORT_NONE) {
        uint64_t cycle = scheduler->barrier_ends_at[instruction->port];
        uint16_t inputs[REGISTER_INPUT_COUNT];
        register_list_inputs(instruction, inputs);
        for (size_t i = 0; i < REGISTER_INPUT_COUNT; i++) {
            bool is_spilled = instruction->spilled_inputs >> i & 1;
            uint64_t input_at =
                is_spilled ? issue_instruction(scheduler, &spill_load, ready_at[inputs[i]]) : ready_at[inputs[i]];
            cycle = nw_max(cycle, input_at);
        }
        uint64_t done_at = issue_instruction(scheduler, instruction, cycle);
        for (size_t i = 0; i < NW_LENGTH(instruction->results); i++) {
            uint64_t result_at =
                instruction->spilled_results >> i & 1 ? issue_instruction(scheduler, &spill_store, done_at) : done_at;
            ready_at[instruction->results[i]] = result_at;
            scheduler->last_retired_at = nw_max(scheduler->last_retired_at, result_at);
        }
        ready_at[0] = 0;
        scheduler->last_done_at[instruction->port] = nw_max(scheduler->last_done_at[instruction->port], done_at);
    }
    scheduler->retired_at[scheduler->window_index++] = scheduler->last_retired_at;
    if (scheduler->window_index == scheduler->timing->window)
        scheduler->window_index = 0;
    if (++scheduler->scheduled_count % SLICE_INSTRUCTIONS == 0) {
        nw_push(&scheduler->program->slice_ends, scheduler->last_retired_at + scheduler->skipped_cycles);
        drop_past_cycles(scheduler);
    }
}

/* Hashes all that affects the next instructions of `loop`, relative to the dispatch cycle. */
static uint64_t hash_state(const struct scheduler *scheduler, const struct register_loop *loop)
{
    uint64_t now = get_dispatch_cycle(scheduler), hash = 0;
    uint32_t window = scheduler->timing->window;
    for (uint32_t i = 0; i < window; i++)
        hash = mix_hash(hash, scheduler->retired_at[(scheduler->window_index + i) % window] - now);
    for (uint32_t i = 0; i < loop->length; i++) {
        const struct register_instruction *instruction = &scheduler->program->instructions.at[loop->first + i];
        for (size_t j = 0; j < NW_LENGTH(instruction->results); j++)
            hash = mix_hash(hash, nw_max(scheduler->ready_at[instruction->results[j]], now) - now);
    }
    for (enum register_port port = 0; port < PORT_NONE; port++) {
        hash = mix_hash(hash, nw_max(scheduler->last_done_at[port], now) - now);
        hash = mix_hash(hash, nw_max(scheduler->barrier_ends_at[port], now) - now);
    }
    for (uint64_t i = now - scheduler->base; i < scheduler->busy.count; i++)
        hash = mix_hash(hash, scheduler->busy.at[i]);
    return hash;
}

/* The slices that end within the skipped instructions get interpolated times. */
static void skip_instructions(struct scheduler *scheduler, uint64_t count, uint64_t cycles)
{
    uint64_t start = scheduler->last_retired_at + scheduler->skipped_cycles;
    for (uint64_t i = SLICE_INSTRUCTIONS - scheduler->scheduled_count % SLICE_INSTRUCTIONS; i <= count;
         i += SLICE_INSTRUCTIONS)
        nw_push(&scheduler->program->slice_ends, start + (uint64_t)((nw_uint128)cycles * i / count));
    scheduler->scheduled_count += count;
    scheduler->skipped_cycles += cycles;
}

/* Brent's cycle detection, on a sample of the state for each windowful of instructions. By the first sample, every
 * instruction in flight belongs to the loop. */
static void schedule_loop(struct scheduler *scheduler, const struct register_loop *loop)
{
    const struct register_instruction *body = &scheduler->program->instructions.at[loop->first];
    uint64_t sample_period = nw_div_ceil(scheduler->timing->window, loop->length), next_sample = sample_period;
    uint64_t saved_hash = 0, saved_iteration = 0, saved_cycle = 0;
    for (uint64_t iteration = 1; iteration <= loop->count; iteration++) {
        for (uint32_t i = 0; i < loop->length; i++)
            schedule_instruction(scheduler, &body[i]);
        if (iteration != next_sample)
            continue;
        next_sample += sample_period;
        uint64_t hash = hash_state(scheduler, loop), cycle = get_dispatch_cycle(scheduler);
        if (saved_iteration && hash == saved_hash) {
            uint64_t period = iteration - saved_iteration, period_count = (loop->count - iteration) / period;
            skip_instructions(scheduler, period_count * period * loop->length, period_count * (cycle - saved_cycle));
            iteration += period_count * period;
            next_sample = 0;
        } else if (iteration >= 2 * saved_iteration) {
            saved_hash = hash;
            saved_iteration = iteration;
            saved_cycle = cycle;
        }
    }
}

/* Applies the pipe's rates to each instruction. Returns a hash of all that decides the schedule. */
static uint64_t resolve_timing(const struct vector_timing *timing, struct register_program *program)
{
    uint64_t hash = timing->window * MAX_ISSUE_PORTS + timing->issue_ports;
    NW_EACH (instruction, &program->instructions) {
        if (instruction->rate.amount)
            instruction->issue_cycles =
                vector_compute_unit_cycles(timing, instruction->unit, instruction->rate, instruction->arithmetic.dtype,
                                           instruction->element_count, instruction->wider_bytes);
        const uint64_t fields[] = {instruction->op,
                                   instruction->mode,
                                   instruction->results[0],
                                   instruction->results[1],
                                   instruction->sources[0],
                                   instruction->sources[1],
                                   instruction->sources[2],
                                   instruction->predicate,
                                   instruction->reads_result,
                                   instruction->vector_result_count,
                                   instruction->issue_cycles,
                                   instruction->issues_alone | instruction->unit << 1 |
                                       instruction->spilled_inputs << 8 | instruction->spilled_results << 16};
        for (size_t i = 0; i < NW_LENGTH(fields); i++)
            hash = mix_hash(hash, fields[i]);
    }
    NW_EACH (loop, &program->loops) {
        hash = mix_hash(hash, (uint64_t)loop->first << 32 | loop->length);
        hash = mix_hash(hash, loop->count);
    }
    return hash;
}

static void copy_cycles(cycle_list *to, const cycle_list *from)
{
    to->count = 0;
    NW_EACH (cycle, from)
        nw_push(to, *cycle);
}

void register_schedule_program(const struct vector_timing *timing, struct register_program *program)
{
    uint64_t key = resolve_timing(timing, program);
    struct cached_schedule *cached = &program->pool->schedules[key % CACHED_SCHEDULE_COUNT];
    if (cached->slice_ends.count && cached->key == key) {
        copy_cycles(&program->slice_ends, &cached->slice_ends);
        return;
    }
    struct scheduler scheduler = {
        .timing = timing, .program = program, .ready_at = nw_alloc(program->register_count, sizeof(uint64_t))};
    program->slice_ends.count = 0;
    NW_EACH (loop, &program->loops)
        schedule_loop(&scheduler, loop);
    if (scheduler.scheduled_count % SLICE_INSTRUCTIONS)
        nw_push(&program->slice_ends, scheduler.last_retired_at + scheduler.skipped_cycles);
    free(scheduler.ready_at);
    free(scheduler.busy.at);
    cached->key = key;
    copy_cycles(&cached->slice_ends, &program->slice_ends);
}
