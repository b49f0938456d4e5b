#include "testbench/runtime/core_memory.h"

#include <string.h>

#include "mem/classes.h"
#include "testbench/runtime/buffers.h"
#include "testbench/runtime/core.h"

/* The scalar pipe has no link to most of its core's memories, so they are known by their parent. */
static struct nw_module *find_scratchpad(const struct nw_module *scalar, enum space space)
{
    int length = nw_get_parent_path_length(scalar);
    NW_EACH (module, &scalar->sim->modules)
        if ((*module)->class == &scratchpad_class && nw_get_parent_path_length(*module) == length &&
            !strncmp((*module)->path, scalar->path, (size_t)length) && nw_get_param(*module, "space") == space)
            return *module;
    return nullptr;
}

enum nw_status nw_peek_core_memory(struct nw_core *core, nw_site site, nw_address address, void *data, int64_t bytes)
{
    struct nw_runtime *runtime = core->runtime;
    struct buffer_address decoded;
    if (!begin_call(runtime, site) || !decode_address(runtime, address, &decoded) ||
        !check_range(runtime, "bytes", bytes, 0, INT64_MAX) || !check_extent(runtime, decoded, (uint64_t)bytes, 1))
        return runtime->status;
    struct nw_module *memory = find_scratchpad(get_scalar(core), decoded.buffer->space);
    uint64_t offset = get_physical_address(decoded);
    if (memory)
        mem_pass(memory, &(struct mem_access){ACCESS_PEEK, offset, offset, (uint64_t)bytes, .data = data});
    else
        fail_illegal(runtime, "this core has no %s", space_names[decoded.buffer->space]);
    return runtime->status;
}
