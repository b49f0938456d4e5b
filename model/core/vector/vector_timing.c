#include "model/core/vector/vector_timing.h"

#include "model/protocol/vector_operands.h"

/* Returns 0 if no parameter replaces the table's rate. */
static uint32_t get_rate_parameter(const struct vector_timing *timing, enum vector_unit unit, enum dtype dtype)
{
    uint32_t integer_limit = dtype_is_float(dtype) ? 0 : timing->integer_width;
    switch (unit) {
    case UNIT_ARITHMETIC:
        return dtype_is_float(dtype) ? timing->width : integer_limit;
    case UNIT_FMA:
    case UNIT_REDUCE:
        uint32_t width = unit == UNIT_FMA ? timing->fma_width : timing->reduce_width;
        return (uint32_t)(width && integer_limit ? nw_min(width, integer_limit) : nw_max(width, integer_limit));
    case UNIT_CAST:
        return timing->cast_width;
    case UNIT_DIVIDE:
        return timing->divide_rate;
    case UNIT_SPECIAL:
        return timing->special_rate;
    default:
        return 0;
    }
}

uint32_t vector_compute_unit_cycles(const struct vector_timing *timing, enum vector_unit unit,
                                    struct operation_rate rate, enum dtype dtype, uint32_t elements,
                                    unsigned element_bytes)
{
    uint32_t parameter = get_rate_parameter(timing, unit, dtype);
    if (parameter)
        rate = (struct operation_rate){(uint16_t)parameter, rate.is_emulated ? rate.cycles : 1,
                                       .counts_bytes = !vector_is_slow_unit(unit)};
    return operation_compute_cycles(rate, elements, element_bytes);
}

/* Sources at one address share a load. */
static uint32_t count_loads(const struct instr *instr)
{
    uint32_t count = 0;
    for (size_t i = 0; i < NW_LENGTH(instr->from) && instr->from[i].bursts; i++) {
        bool is_shared = vector_is_load_shared(instr, (unsigned)i + 1);
        for (size_t j = 0; j < i; j++)
            is_shared |= instr->from[j].address == instr->from[i].address;
        count += !is_shared;
    }
    return count - (instr->vector.per_row && count > 1); /* one load for a whole row */
}

struct memory_loop vector_describe_loop(const struct vector_timing *timing, const struct instr *instr,
                                        uint32_t lane_count, unsigned element_bytes)
{
    const struct operation *operation = operation_get(instr->op);
    uint32_t load_count = count_loads(instr);
    return (struct memory_loop){
        .load_count = load_count,
        .issue_cycles = vector_compute_unit_cycles(timing, operation_get_unit(operation, instr->vector.form),
                                                   instr->vector.form->rate, instr->vector.arithmetic.dtype, lane_count,
                                                   element_bytes),
        .port_count = operation->issues_alone || instr->vector.form->issues_alone ? 1 : timing->issue_ports,
        .latency = (load_count ? REGISTER_LOAD_LATENCY : 0) + (instr->op == OP_VCOPY ? 0 : operation->latency) +
                   REGISTER_STORE_LATENCY,
    };
}

uint32_t vector_compute_loop_cycles(const struct vector_timing *timing, const struct memory_loop *loop,
                                    uint32_t iterations)
{
    uint64_t count = iterations;
    uint64_t issue_cycles = nw_div_ceil(count * loop->issue_cycles, loop->port_count);
    uint64_t write_cycles = nw_div_ceil(count * (loop->load_count + 1), REGISTER_WRITE_PORTS);
    uint64_t window_cycles = count * loop->latency * (loop->load_count + 2) / timing->window;
    return (uint32_t)nw_max(nw_max(issue_cycles, write_cycles), window_cycles);
}

void vector_add_pending_store(struct pending_stores *pending, const struct instr *instr, nw_cycle done_at)
{
    if (instr->to.bursts)
        pending->stores[pending->count++ % TRACKED_STORE_COUNT] =
            (struct pending_store){(uint32_t)instr->to.address, (uint32_t)operand_get_end(&instr->to), done_at};
}

nw_cycle vector_find_sources_ready(const struct pending_stores *pending, const struct instr *instr, nw_cycle now)
{
    nw_cycle ready = now;
    for (size_t i = 0; i < NW_LENGTH(instr->from) && instr->from[i].bursts; i++) {
        uint64_t start = instr->from[i].address, end = operand_get_end(&instr->from[i]);
        for (uint32_t j = 0; j < nw_min(pending->count, TRACKED_STORE_COUNT); j++) {
            const struct pending_store *store = &pending->stores[j];
            if (store->done_at > ready && store->start < end && start < store->end)
                ready = store->done_at;
        }
    }
    return ready;
}
