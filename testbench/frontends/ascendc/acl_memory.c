/* acl's memory. Device memory is undefined until it is written, and bounded by its allocation. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/ascendc/acl_errors.h"
#include "testbench/frontends/ascendc/acl_graphs.h"
#include "testbench/session/session.h"

constexpr size_t HOST_ALIGNMENT = 64;
constexpr size_t CHUNK_BYTES = 1 << 16;

void nw_asc_set_host_location(const char *file, uint32_t line, const char *arguments)
{
    struct nw_runtime *runtime = require_runtime(require_program());
    current_program->host_site = nw_runtime_make_site(runtime, file, (int)line);
    current_program->host_arguments = arguments;
}

/* The last identifier of the call's first argument, as "x" in "(void **)&x". The caller frees it. */
static char *format_allocation_name(const char *arguments, uint64_t number)
{
    size_t end = strcspn(arguments, ",["), start;
    while (end && !isalnum((unsigned char)arguments[end - 1]) && arguments[end - 1] != '_')
        end--;
    for (start = end; start && (isalnum((unsigned char)arguments[start - 1]) || arguments[start - 1] == '_');)
        start--;
    return nw_format("%.*s#%llu", (int)(end - start), arguments + start, (unsigned long long)number);
}

/* As the vendor documents, an allocation is rounded up to 32 B and has 32 B more. */
aclError aclrtMalloc(void **pointer, size_t bytes, aclrtMemMallocPolicy)
{
    struct ascendc_program *program = require_program();
    struct nw_runtime *runtime = require_runtime(program);
    if (!bytes)
        return fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclrtMalloc needs a size above 0");
    char *name =
        format_allocation_name(program->host_arguments ? program->host_arguments : "", ++program->allocation_count);
    uint64_t padded_bytes = nw_round_up(nw_min(bytes, INT64_MAX / 2), MEM_BEAT) + MEM_BEAT;
    nw_address address =
        nw_allocate_gm(runtime, program->host_site,
                       &(struct nw_gm_buffer){.name = name, .bytes = (int64_t)padded_bytes, .is_uninitialized = true});
    free(name);
    check_host_status(program);
    *pointer = (void *)(NW_ASC_GM_TAG | (uint64_t)address); // NOLINT(performance-no-int-to-ptr)
    return ACL_SUCCESS;
}

/* 0 for a pointer of the host. */
static nw_address get_device_address(const void *pointer)
{
    return (uintptr_t)pointer & NW_ASC_GM_TAG ? (nw_address)((uintptr_t)pointer ^ NW_ASC_GM_TAG) : 0;
}

aclError aclrtFree(void *pointer)
{
    if (!pointer)
        return fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclrtFree got a null pointer");
    struct nw_runtime *runtime = require_runtime(require_program());
    /* On the chip, a launch that is still running keeps its access, and programs rely on that. */
    current_program->is_simulating = true;
    nw_drain_tasks(runtime);
    current_program->is_simulating = false;
    check_host_status(current_program);
    if (nw_free_gm(runtime, current_program->host_site, get_device_address(pointer)) == NW_STATUS_INVALID &&
        nw_runtime_take_error(runtime))
        return reject_call("aclrtFree got a pointer that aclrtMalloc did not return, or that is already freed");
    return ACL_SUCCESS;
}

aclError aclrtMallocHost(void **pointer, size_t bytes)
{
    if (posix_memalign(pointer, HOST_ALIGNMENT, bytes))
        return fail_acl_call(ACL_ERROR_BAD_ALLOC, "aclrtMallocHost found no memory");
    memset(*pointer, 0, bytes); /* so that every run gives the same bytes */
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void *pointer)
{
    free(pointer);
    return ACL_SUCCESS;
}

static void copy_on_device(struct nw_runtime *runtime, nw_site site, nw_address dst, nw_address src, size_t bytes)
{
    uint8_t chunk[CHUNK_BYTES];
    for (int64_t offset = 0; (size_t)offset < bytes && !nw_runtime_get_status(runtime); offset += CHUNK_BYTES) {
        int64_t chunk_bytes = (int64_t)nw_min(CHUNK_BYTES, bytes - (size_t)offset);
        nw_read_memory(runtime, site, src + offset, chunk, chunk_bytes);
        nw_write_memory(runtime, site, dst + offset, chunk, chunk_bytes);
    }
}

/* The pointers decide the direction, as they do on the chip, where programs often give the wrong `kind`. */
aclError aclrtMemcpy(void *dst, size_t dst_bytes, const void *src, size_t bytes, aclrtMemcpyKind)
{
    struct nw_runtime *runtime = require_runtime(require_program());
    nw_site site = current_program->host_site;
    nw_address to = get_device_address(dst), from = get_device_address(src);
    if (!bytes)
        return ACL_SUCCESS;
    if (!dst || !src || bytes > dst_bytes)
        return reject_call(bytes > dst_bytes ? "aclrtMemcpy's count exceeds its destMax, so it copies nothing"
                                             : "aclrtMemcpy got a null pointer");
    if (to && from)
        copy_on_device(runtime, site, to, from, bytes);
    else if (to)
        nw_write_memory(runtime, site, to, src, (int64_t)bytes);
    else if (from)
        nw_read_memory(runtime, site, from, dst, (int64_t)bytes);
    else
        memmove(dst, src, bytes);
    check_host_status(current_program);
    return ACL_SUCCESS;
}

aclError aclrtMemset(void *dst, size_t dst_bytes, int32_t value, size_t bytes)
{
    struct nw_runtime *runtime = require_runtime(require_program());
    nw_address address = get_device_address(dst);
    if (!dst || bytes > dst_bytes)
        return reject_call(dst ? "aclrtMemset's count exceeds its maxCount, so it sets nothing"
                               : "aclrtMemset got a null pointer");
    uint8_t chunk[CHUNK_BYTES];
    memset(address ? chunk : dst, value, address ? sizeof(chunk) : bytes);
    for (size_t offset = 0; address && offset < bytes && !nw_runtime_get_status(runtime); offset += CHUNK_BYTES)
        nw_write_memory(runtime, current_program->host_site, address + (int64_t)offset, chunk,
                        (int64_t)nw_min(CHUNK_BYTES, bytes - offset));
    check_host_status(current_program);
    return ACL_SUCCESS;
}

/* The host's copies take no simulated time, so an asynchronous one runs as soon as its stream reaches it. */
static void replay_copy(const struct graph_node *node, struct stream *stream)
{
    wait_for_stream(current_program, stream);
    if (node->src)
        aclrtMemcpy(node->dst, node->count, node->src, node->count, ACL_MEMCPY_DEFAULT);
    else
        aclrtMemset(node->dst, node->count, node->value, node->count);
}

static bool capture_copy(const char *name, aclrtStream stream, void *dst, const void *src, size_t bytes, int32_t value)
{
    return capture_node(
        (struct graph_node){name, replay_copy, get_stream(stream), current_program->host_site, dst, src, bytes, value});
}

aclError aclrtMemcpyAsync(void *dst, size_t dst_bytes, const void *src, size_t bytes, aclrtMemcpyKind kind,
                          aclrtStream stream)
{
    if (src && bytes <= dst_bytes && capture_copy(__func__, stream, dst, src, bytes, 0))
        return ACL_SUCCESS;
    aclrtSynchronizeStream(stream);
    return aclrtMemcpy(dst, dst_bytes, src, bytes, kind);
}

aclError aclrtMemsetAsync(void *dst, size_t dst_bytes, int32_t value, size_t bytes, aclrtStream stream)
{
    if (bytes <= dst_bytes && capture_copy(__func__, stream, dst, nullptr, bytes, value))
        return ACL_SUCCESS;
    aclrtSynchronizeStream(stream);
    return aclrtMemset(dst, dst_bytes, value, bytes);
}

float aclFloat16ToFloat(aclFloat16 value)
{
    union element element;
    dtype_load(DTYPE_F16, &value, &element, 1);
    return (float)element.real;
}

aclFloat16 aclFloatToFloat16(float value)
{
    aclFloat16 bits;
    dtype_store(DTYPE_F16, &bits, &(union element){.real = value}, 1);
    return bits;
}
