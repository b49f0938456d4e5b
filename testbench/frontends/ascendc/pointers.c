/* Device code's loads and stores through pointers. Those to GM and UB become scalar accesses of the model. */
#include <string.h>

#include "model/protocol/poll_threshold.h"
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/images.h"
#include "testbench/frontends/ascendc/register_abi.h"

constexpr uint64_t MAX_LOCAL_OFFSET = UINT64_C(1) << 32;

static bool is_gm_pointer(uintptr_t pointer)
{
    return pointer & NW_ASC_GM_TAG &&
           nw_is_valid_address(current_program->runtime, (nw_address)(pointer ^ NW_ASC_GM_TAG));
}

nw_address nw_asc_resolve_gm(const volatile void *pointer)
{
    if (!is_gm_pointer((uintptr_t)pointer)) {
        get_running_core()->has_wild_pointer = true;
        get_running_core()->wild_pointer = (uintptr_t)pointer;
    }
    return (nw_address)((uintptr_t)pointer ^ NW_ASC_GM_TAG);
}

/* The address in the model of `bytes` at `pointer`, or 0 if they are on the stack or among the program's own data. */
static nw_address resolve_pointer(struct device_core *device, const void *pointer, uint64_t bytes)
{
    const struct ascendc_program *program = current_program;
    uintptr_t value = (uintptr_t)pointer;
    int64_t local_offset = (int64_t)(value - NW_ASC_LOCAL_TAG);
    if (fiber_holds_range(&device->fiber, pointer, bytes) || is_in_image(program, value, bytes))
        return 0;
    if (is_gm_pointer(value))
        return (nw_address)(value ^ NW_ASC_GM_TAG);
    if ((uint64_t)local_offset + MAX_LOCAL_OFFSET < 2 * MAX_LOCAL_OFFSET)
        return nw_get_memory_base(SPACE_UB) + local_offset;
    if (device->flags & NW_ASC_OFFSET && value < MAX_LOCAL_OFFSET)
        return nw_get_memory_base(SPACE_UB) + (int64_t)value;
    fail_on_device(device, NW_OUT_OF_BOUNDS,
                   "%s is accessed, which is in no allocation of aclrtMalloc, nor in UB or the stack",
                   value < MEM_LINE ? "a null pointer" : "a host or wild pointer");
}

static enum dtype get_access_dtype(uint64_t width)
{
    return width == 1 ? DTYPE_U8 : width == 2 ? DTYPE_U16 : width == 4 ? DTYPE_U32 : DTYPE_I64;
}

/* The widest that `bytes` at both addresses allow. One that the program declares may be misaligned, which is a finding.
 */
static uint64_t choose_width(nw_address dst, nw_address src, uint64_t bytes, uint32_t min_width)
{
    uint64_t width = nw_bit(nw_find_lowest_bit((uint64_t)dst | (uint64_t)src | bytes | sizeof(uint64_t)));
    return nw_max(width, nw_bit(nw_find_lowest_bit(min_width | bytes | sizeof(uint64_t))));
}

void nw_asc_set_poll_threshold(uint32_t relation, uint32_t is_left, int64_t operand)
{
    get_running_core()->poll_threshold = make_poll_threshold(relation, is_left, operand);
}

static union element wait_for_value(struct device_core *device, struct nw_access access)
{
    nw_asc_flush_registers();
    access.is_poll = device->flags & NW_ASC_POLL;
    access.poll_loop = device->poll_threshold;
    device->poll_threshold = (struct poll_loop){};
    access.poll_loop.lacks_invalidation = device->flags & NW_ASC_NO_INVALIDATION;
    issue_scalar_work(device);
    nw_issue_access(device->core, device->site, &access);
    check_device_status(device);
    fiber_suspend(&device->fiber);
    nw_core_get_loaded_value(device->core, &access.value, &access.dtype);
    return access.value;
}

union element nw_asc_apply_atomic(const struct nw_access *access)
{
    return wait_for_value(get_running_core(), *access);
}

static void store_element(struct device_core *device, nw_address address, uint64_t width, union element value)
{
    issue_scalar_work(device);
    nw_issue_access(
        device->core, device->site,
        &(struct nw_access){.op = OP_ST, .address = address, .dtype = get_access_dtype(width), .value = value});
    limit_run_ahead(device);
}

void nw_asc_move_bytes(void *dst, const void *src, uint64_t bytes, uint32_t min_width)
{
    struct device_core *device = get_running_core();
    if (!bytes)
        return;
    nw_address to = resolve_pointer(device, dst, bytes), from = resolve_pointer(device, src, bytes);
    if (!to && !from) {
        device->poll_threshold = (struct poll_loop){};
        memmove(dst, src, bytes);
        return;
    }
    uint64_t width = choose_width(to, from, bytes, min_width);
    bool is_backwards = to && from && to > from && (uint64_t)(to - from) < bytes;
    for (uint64_t done = 0; done < bytes; done += width) {
        int64_t offset = (int64_t)(is_backwards ? bytes - width - done : done);
        union element value = {0};
        if (from)
            value = wait_for_value(
                device, (struct nw_access){.op = OP_LD, .address = from + offset, .dtype = get_access_dtype(width)});
        else
            memcpy(&value, (const char *)src + offset, width);
        if (to)
            store_element(device, to + offset, width, value);
        else
            memcpy((char *)dst + offset, &value, width);
    }
}

void nw_asc_set_bytes(void *dst, uint8_t value, uint64_t bytes, uint32_t min_width)
{
    struct device_core *device = get_running_core();
    if (!bytes)
        return;
    nw_address to = resolve_pointer(device, dst, bytes);
    if (!to) {
        memset(dst, value, bytes);
        return;
    }
    union element pattern;
    memset(&pattern, value, sizeof(pattern));
    uint64_t width = choose_width(to, 0, bytes, min_width);
    for (uint64_t offset = 0; offset < bytes; offset += width)
        store_element(device, to + (int64_t)offset, width, pattern);
}
