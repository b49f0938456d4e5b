#include "testbench/runtime/host_access.h"

#include "testbench/runtime/untimed_callbacks.h"

constexpr uint64_t LINES_PER_POLL = 1 << 16;

bool decode_host_range(struct nw_runtime *runtime, nw_address address, int64_t bytes, struct buffer_address *decoded)
{
    return decode_address(runtime, address, decoded) && check_range(runtime, "bytes", bytes, 0, INT64_MAX) &&
           (decoded->buffer->space == SPACE_GM ||
            fail_invalid(runtime, "%s is in %s, but the host reaches only %s", decoded->buffer->name,
                         space_names[decoded->buffer->space], runtime->target->host_range_name)) &&
           check_extent(runtime, *decoded, (uint64_t)bytes, 1);
}

bool apply_host_access(struct nw_runtime *runtime, struct mem_access access)
{
    if (runtime->session.checker && access.kind != ACCESS_WARM)
        checker_check_host_access(runtime->session.checker, &access, runtime->site);
    for (uint64_t end = access.address + access.bytes; access.address < end; access.address += access.bytes) {
        access.bytes = nw_min(end - access.address, MEM_LINE - access.address % MEM_LINE);
        access.served = false;
        launcher_access_memory(runtime->launcher, &access);
        if (nw_unlikely(!access.served) && access.kind != ACCESS_WARM && !check_untimed_callbacks(runtime))
            return false;
        if (access.data)
            access.data += access.bytes;
        if (access.address / MEM_LINE % LINES_PER_POLL == LINES_PER_POLL - 1 && nw_runtime_poll(runtime))
            return false;
    }
    return true;
}

bool warm_range(struct nw_runtime *runtime, uint64_t address, uint64_t bytes)
{
    if (!apply_host_access(runtime, (struct mem_access){ACCESS_WARM, address, .bytes = bytes}))
        return false;
    launcher_access_memory(runtime->launcher, &(struct mem_access){ACCESS_WARM_TLB, address, .bytes = bytes});
    return true;
}

enum nw_status nw_check_host_range(struct nw_runtime *runtime, nw_site site, nw_address address, int64_t bytes)
{
    struct buffer_address decoded;
    return begin_call(runtime, site) && decode_host_range(runtime, address, bytes, &decoded) ? NW_STATUS_OK
                                                                                             : runtime->status;
}

enum nw_status nw_write_memory(struct nw_runtime *runtime, nw_site site, nw_address address, const void *data,
                               int64_t bytes)
{
    struct buffer_address decoded;
    if (begin_host_call(runtime, site, "fill") && decode_host_range(runtime, address, bytes, &decoded) && bytes &&
        !nw_runtime_is_dry_run(runtime))
        apply_host_access(runtime, (struct mem_access){ACCESS_FILL, get_physical_address(decoded),
                                                       .bytes = (uint64_t)bytes, .data = (void *)data});
    return runtime->status;
}

enum nw_status nw_read_memory(struct nw_runtime *runtime, nw_site site, nw_address address, void *data, int64_t bytes)
{
    struct buffer_address decoded;
    if (begin_host_call(runtime, site, "peek") && decode_host_range(runtime, address, bytes, &decoded) && bytes)
        apply_host_access(runtime, (struct mem_access){ACCESS_PEEK, get_physical_address(decoded),
                                                       .bytes = (uint64_t)bytes, .data = data});
    return runtime->status;
}

enum nw_status nw_warm_memory(struct nw_runtime *runtime, nw_site site, nw_address address, int64_t bytes)
{
    struct buffer_address decoded;
    if (begin_host_call(runtime, site, "warm") && check_range(runtime, "bytes", bytes, 0, NW_MAX_BUFFER_BYTES) &&
        decode_host_range(runtime, address, bytes, &decoded) && bytes && !nw_runtime_is_dry_run(runtime))
        warm_range(runtime, get_physical_address(decoded), (uint64_t)bytes);
    return runtime->status;
}
