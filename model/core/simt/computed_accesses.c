/* The accesses of a compiled kernel, whose addresses are values. Each lane's buffer is found from its address, and the
 * lanes of each buffer make one access. */
#include <inttypes.h>
#include <string.h>

#include "model/core/simt/unit.h"

static const struct simt_pointer unknown_buffer = {.space = SIMT_SPACE_UNKNOWN};
static const struct simt_pointer stack_buffer = {"the thread's stack", SIMT_STACK_ADDRESS, .space = SIMT_SPACE_STACK};

/* An address that has strayed from one of the model's own regions by less than 2 GiB still belongs to it. */
static bool is_near(uint64_t address, uint64_t region)
{
    return address - region + INT32_MAX < UINT32_MAX;
}

static struct simt_pointer find_buffer(const struct simt *unit, uint64_t address)
{
    const struct simt_environment *environment = &unit->kernel->environment;
    struct simt_pointer buffer;
    if (is_near(address, SIMT_STACK_ADDRESS))
        return stack_buffer;
    if (is_near(address, SIMT_PARAMETER_ADDRESS))
        return (struct simt_pointer){"the kernel's parameters", SIMT_PARAMETER_ADDRESS,
                                     (uintptr_t)get_fork_parameters(unit->fork), unit->fork->parameter_bytes,
                                     .space = SIMT_SPACE_CONSTANT};
    return environment->find_buffer(environment->context, address, &buffer) ? buffer : unknown_buffer;
}

/* 0 unless the step's addresses derive from an array of known size. */
static uint32_t get_array_bytes(const struct simt *unit, const struct simt_step *step)
{
    return step->pointer < SIMT_ANY_POINTER
               ? unit->kernel->scalar_sources[step->pointer - SCALAR_FIRST_ARGUMENT].array_bytes
               : 0;
}

void find_step_buffers(struct simt *unit)
{
    const struct simt_kernel *kernel = unit->kernel;
    unit->has_unknown_buffers = false;
    if (!simt_is_compiled(kernel))
        return;
    unit->step_buffers = nw_resize(unit->step_buffers, kernel->step_count, sizeof(*unit->step_buffers));
    for (const struct simt_step *step = kernel->steps; step->op != SIMT_END; step++) {
        struct simt_pointer *buffer = &unit->step_buffers[step - kernel->steps];
        *buffer = step->pointer > SIMT_ANY_POINTER ? stack_buffer : unknown_buffer;
        unit->has_unknown_buffers |= simt_is_access(step->op) && step->pointer == SIMT_ANY_POINTER;
        if (!simt_is_access(step->op) || step->pointer >= SIMT_ANY_POINTER)
            continue;
        uint64_t address = (uint64_t)unit->registers[step->pointer].lanes->integer;
        *buffer = find_buffer(unit, address);
        if (get_array_bytes(unit, step))
            *buffer = (struct simt_pointer){"a __ubuf__ array", address, buffer->base + address - buffer->address,
                                            get_array_bytes(unit, step), .space = SPACE_UB};
    }
}

static void compute_lane_addresses(const struct warp *warp, const struct simt_step *step, uint64_t *addresses)
{
    const union element *indexes = get_source_lanes(warp, step, 0), *bases = get_source_lanes(warp, step, 2);
    uint64_t index_mask = step->is_unsigned ? UINT32_MAX : UINT64_MAX;
    uint64_t base_mask = step->op == SIMT_ATOMIC && step->mode == BITWISE_COMPARE_EXCHANGE ? 0 : UINT64_MAX;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = ((uint64_t)bases[lane].integer & base_mask) +
                          ((uint64_t)indexes[lane].integer & index_mask) * step->scale + (uint64_t)step->offset;
}

static lane_mask select_lanes_in_buffer(const struct simt *unit, const struct warp *warp, const struct simt_step *step,
                                        const uint64_t *addresses)
{
    const struct simt_pointer *buffer = get_step_pointer(unit, step);
    uint64_t bytes = buffer->space == SIMT_SPACE_STACK ? warp->stack_top : buffer->bytes;
    if (buffer->space == SPACE_UB)
        bytes = nw_min(bytes, unit->fork->ub_bytes - nw_min(unit->fork->ub_bytes, buffer->base));
    uint64_t end_offset = bytes + 1 - nw_min(bytes + 1, step->bytes);
    lane_mask lanes = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes |= (lane_mask)(addresses[lane] - buffer->address < end_offset) << lane;
    return lanes;
}

static void report_invalid_address(struct simt *unit, const struct warp *warp, const struct simt_step *step,
                                   lane_mask lanes, uint64_t address)
{
    struct simt_pointer *buffer = &unit->step_buffers[step - unit->kernel->steps];
    if (buffer->space == SIMT_SPACE_STACK)
        buffer->bytes = warp->stack_top;
    if (buffer->space != SIMT_SPACE_UNKNOWN)
        report_out_of_bounds(unit, warp, step, lanes, (int64_t)(address - buffer->address) / step->bytes);
    else
        REPORT_FAULT(
            unit, NW_OUT_OF_BOUNDS, step->site, 0,
            "%s is accessed by %s of %s, which is in no live allocation of aclrtMalloc, nor in UB or the stack",
            address < MEM_LINE ? "a null pointer" : "a host or wild pointer",
            format_thread_set(unit, &lanes, warp->number, 1).text, format_block(unit).text);
}

static bool check_alignment(struct simt *unit, const struct warp *warp, const struct simt_step *step,
                            const uint64_t *addresses)
{
    lane_mask lanes = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes |= (lane_mask)((addresses[lane] & (step->bytes - 1U)) != 0) << lane;
    lanes &= warp->mask;
    if (lanes)
        REPORT_FAULT(unit, NW_MISALIGNED, step->site, 0,
                     "an access of %u bytes by %s of %s is at an address that is not a multiple of %u", step->bytes,
                     format_thread_set(unit, &lanes, warp->number, 1).text, format_block(unit).text, step->bytes);
    return !lanes;
}

/* The stacks of a warp's lanes are interleaved, so that accesses to one offset coalesce. */
static uint64_t get_stack_address(const struct simt *unit, const struct warp *warp, uint64_t offset)
{
    return unit->fork->stack_address + ((uint64_t)warp->number * unit->fork->stack_bytes + offset) * WARP_LANES;
}

static void issue_spill_access(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now)
{
    struct lane_access *access = begin_step_access(unit, warp, step);
    unit->spill_accesses++;
    uint64_t first_address = get_stack_address(unit, warp, warp->frame_offset + (uint32_t)step->offset);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        access->addresses[lane] = first_address + lane * nw_max(step->bytes, sizeof(uint32_t));
    send_step_access(unit, warp, step, access, now);
}

/* Assumed: constant data always hits a cache of its own. */
static void load_constants(struct simt *unit, struct warp *warp, const struct simt_step *step, lane_mask lanes,
                           const uint64_t *addresses, nw_cycle now)
{
    const struct simt_pointer *buffer = get_step_pointer(unit, step);
    union element values[WARP_LANES] = {};
    EACH_LANE (lane, lanes) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        dtype_load(step->dtype, (const void *)(buffer->base + addresses[lane] - buffer->address), &values[lane], 1);
    alu_write_results(warp, step, lanes, values);
    struct simt_register *result = get_register(warp, step->to);
    if (!result->pending_access_count)
        result->pending_write = (struct simt_dependency){now + unit->special_latency, WARP_DEPENDENCY};
}

static void access_buffer(struct simt *unit, struct warp *warp, const struct simt_step *step, lane_mask lanes,
                          const uint64_t *addresses, nw_cycle now)
{
    const struct simt_pointer *buffer = get_step_pointer(unit, step);
    bool is_constant = buffer->space == SIMT_SPACE_CONSTANT, is_stack = buffer->space == SIMT_SPACE_STACK;
    if ((is_constant && step->op != SIMT_LOAD) || (is_stack && step->op == SIMT_ATOMIC)) {
        REPORT_FAULT(unit, NW_ILLEGAL, step->site, 0, "%s cannot write to %s",
                     step->op == SIMT_ATOMIC ? "an atomic" : "a store", buffer->name);
        return;
    }
    if (is_constant) {
        load_constants(unit, warp, step, lanes, addresses, now);
        return;
    }
    struct lane_access *access = begin_step_access(unit, warp, step);
    access->lanes = lanes;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t offset = addresses[lane] - buffer->address, byte = offset % SIMT_STACK_WORD_BYTES;
        access->addresses[lane] =
            is_stack ? get_stack_address(unit, warp, offset - byte) + (uint64_t)lane * SIMT_STACK_WORD_BYTES + byte
                     : buffer->base + offset;
    }
    send_step_access(unit, warp, step, access, now);
}

void issue_computed_access(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now)
{
    if (step->pointer == SIMT_SPILL_POINTER) {
        issue_spill_access(unit, warp, step, now);
        return;
    }
    uint64_t addresses[WARP_LANES];
    compute_lane_addresses(warp, step, addresses);
    for (lane_mask remaining = warp->mask, lanes; remaining && !unit->has_faulted; remaining &= ~lanes) {
        unsigned first = nw_find_lowest_bit(remaining);
        lanes = remaining & select_lanes_in_buffer(unit, warp, step, addresses);
        if (!(lanes >> first & 1) && !get_array_bytes(unit, step)) {
            struct simt_pointer buffer = find_buffer(unit, addresses[first]);
            if (buffer.space != SIMT_SPACE_UNKNOWN || step->pointer >= SIMT_ANY_POINTER)
                unit->step_buffers[step - unit->kernel->steps] = buffer;
            lanes = remaining & select_lanes_in_buffer(unit, warp, step, addresses);
        }
        if (!(lanes >> first & 1))
            report_invalid_address(unit, warp, step, remaining & ~lanes, addresses[first]);
        else if (check_alignment(unit, warp, step, addresses))
            access_buffer(unit, warp, step, lanes, addresses, now);
    }
}
