#include "testbench/runtime/buffers.h"

#include "model/protocol/layout.h"
#include "testbench/runtime/untimed_callbacks.h"
#include "testbench/session/class_registry.h"

constexpr size_t MAX_BUFFERS = 1 << 20;
/* Buffers keep their addresses under any smaller page size. */
constexpr uint64_t MIN_GM_ALIGNMENT = 2 << 20;
/* Later buffers share pages, or their padding would fill the memory. */
constexpr size_t MAX_PAGE_ALIGNED_BUFFERS = 1024;
constexpr uint64_t PACKED_GM_ALIGNMENT = 4 << 10;

static nw_address encode_address(uint64_t buffer_number, uint64_t position)
{
    return (nw_address)(buffer_number << POSITION_BITS | position);
}

static uint64_t get_buffer_number(nw_address address)
{
    return ((uint64_t)address + nw_bit(POSITION_BITS - 1)) >> POSITION_BITS;
}

nw_address nw_get_memory_base(enum space space)
{
    return encode_address(space, 0);
}

bool nw_is_valid_address(const struct nw_runtime *runtime, nw_address address)
{
    return get_buffer_number(address) - 1 < runtime->buffers.count;
}

bool nw_is_gm_address(const struct nw_runtime *runtime, nw_address address)
{
    return nw_is_valid_address(runtime, address) &&
           runtime->buffers.at[get_buffer_number(address) - 1].space == SPACE_GM;
}

bool decode_address(struct nw_runtime *runtime, nw_address address, struct buffer_address *decoded)
{
    if (!nw_is_valid_address(runtime, address)) {
        fail_invalid(runtime, "address 0x%" PRIx64 " does not derive from a buffer", (uint64_t)address);
        return false;
    }
    uint64_t number = get_buffer_number(address);
    const struct buffer *buffer = &runtime->buffers.at[number - 1];
    *decoded = (struct buffer_address){buffer, address - encode_address(number, buffer->base)};
    return check_space(runtime, buffer->space);
}

bool check_extent(struct nw_runtime *runtime, struct buffer_address address, nw_uint128 bytes, uint64_t alignment)
{
    const struct buffer *buffer = address.buffer;
    if (buffer->is_freed)
        return fail_with_finding(runtime, NW_OUT_OF_BOUNDS, "%s is accessed after it was freed", buffer->name);
    if (address.offset < 0 || (uint64_t)address.offset + bytes > buffer->bytes)
        return fail_with_finding(runtime, NW_OUT_OF_BOUNDS,
                                 "bytes %" PRId64 " to %.0f of %s are accessed, but it has %" PRIu64, address.offset,
                                 (double)address.offset + (double)bytes - 1, buffer->name, buffer->bytes);
    return get_physical_address(address) % alignment == 0 ||
           fail_with_finding(runtime, NW_MISALIGNED, "byte %" PRId64 " of %s is not at a multiple of %" PRIu64,
                             address.offset, buffer->name, alignment);
}

/* Searches backwards, since named buffers follow the memories that hold them. */
struct named_buffer find_buffer_name(void *context, enum space space, uint64_t address)
{
    const struct nw_runtime *runtime = context;
    if (space == SPACE_GM && is_stack_address(address)) {
        bool is_in_ldram = address >= LDRAM_BASE;
        uint64_t offset = address % (is_in_ldram ? LDRAM_STRIDE : STACK_BYTES);
        struct named_buffer buffer = find_buffer_name(context, is_in_ldram ? SPACE_LDRAM : SPACE_STACK, offset);
        return (struct named_buffer){buffer.name, buffer.base + address - offset};
    }
    for (size_t i = runtime->buffers.count; i--;) {
        const struct buffer *buffer = &runtime->buffers.at[i];
        if (buffer->space == space && address - buffer->base < buffer->bytes)
            return (struct named_buffer){buffer->name, buffer->base};
    }
    return (struct named_buffer){space_names[space], 0};
}

void create_memory_buffers(struct nw_runtime *runtime)
{
    runtime->allocated_bytes[SPACE_GM] = BUFFER_BASE;
    for (enum space space = SPACE_GM + 1; space < SPACE_COUNT; space++)
        nw_push(&runtime->buffers, (struct buffer){.name = space_names[space],
                                                   .space = space,
                                                   .bytes = space == SPACE_STACK ? STACK_BYTES : 0});
}

void measure_memory_buffers(struct nw_runtime *runtime)
{
    if (runtime->target->has_memory_layout) {
        runtime->buffers.at[SPACE_LDRAM - 1].bytes = launcher_get_memory_layout(runtime->launcher).ldram_bytes;
        nw_push(&runtime->session.new_buffers, (struct trace_buffer){"LDRAM", SPACE_GM, LDRAM_BASE, LDRAM_BASE});
    }
    NW_EACH (module, &runtime->session.sim->modules) {
        if ((*module)->class == &scratchpad_class) {
            struct buffer *memory = &runtime->buffers.at[nw_get_param(*module, "space") - 1];
            memory->bytes = nw_max(memory->bytes, nw_get_param(*module, "size"));
        }
    }
}

/* The on-chip memories do not count. */
static size_t count_buffers(const struct nw_runtime *runtime)
{
    return runtime->buffers.count - (SPACE_COUNT - 1);
}

static bool is_packing_buffers(const struct nw_runtime *runtime)
{
    return count_buffers(runtime) >= MAX_PAGE_ALIGNED_BUFFERS;
}

static nw_address add_buffer(struct nw_runtime *runtime, struct buffer buffer)
{
    if (count_buffers(runtime) == MAX_BUFFERS)
        return fail_invalid(runtime, "a scenario may have at most %zu buffers", MAX_BUFFERS);
    buffer.name = nw_arena_copy_string(&runtime->arena, buffer.name);
    nw_push(&runtime->buffers, buffer);
    nw_push(&runtime->session.new_buffers, (struct trace_buffer){buffer.name, buffer.space, buffer.base, buffer.bytes});
    return encode_address(runtime->buffers.count, buffer.base);
}

static bool check_name_and_size(struct nw_runtime *runtime, const char *name, int64_t bytes)
{
    return (name || fail_invalid(runtime, "a buffer needs a name")) &&
           check_range(runtime, "bytes", bytes, 1, NW_MAX_BUFFER_BYTES);
}

static bool check_free_bytes(struct nw_runtime *runtime, const struct buffer *buffer, const char *memory_name,
                             uint64_t free_bytes)
{
    return buffer->bytes <= free_bytes ||
           fail_invalid(runtime, "%s needs %" PRIu64 " bytes, but %s has %" PRIu64 " left", buffer->name, buffer->bytes,
                        memory_name, free_bytes);
}

bool check_chip_option(struct nw_runtime *runtime, struct nw_option chip)
{
    return check_option(runtime, "chip", chip, 0,
                        (int64_t)launcher_get_memory_layout(runtime->launcher).chip_count - 1);
}

static nw_address allocate_in_layout(struct nw_runtime *runtime, struct buffer buffer)
{
    struct memory_layout layout = launcher_get_memory_layout(runtime->launcher);
    bool is_on_host = buffer.chip == HOST_CHIP;
    bool is_cached =
        buffer.is_constant && layout.constant_bytes; /* with no L2, constants lie among the other buffers */
    uint64_t start = is_on_host || is_cached ? 0 : layout.constant_bytes;
    uint64_t end = is_on_host ? layout.host_bytes : is_cached ? layout.constant_bytes : layout.gdram_bytes;
    uint64_t *used_bytes = &runtime->layout_used_bytes[buffer.chip][is_cached];
    const char *memory_name = is_on_host  ? "the host's memory"
                              : is_cached ? "the chip's memory for constants"
                                          : "the chip's GDRAM";
    if (!check_free_bytes(runtime, &buffer, memory_name, end - nw_min(end, start + *used_bytes)))
        return 0;
    buffer.base =
        BUFFER_BASE + (is_on_host ? layout.chip_count : buffer.chip) * layout.gdram_bytes + start + *used_bytes;
    *used_bytes += nw_round_up(buffer.bytes, is_cached                     ? MEM_LINE
                                             : is_packing_buffers(runtime) ? PACKED_GM_ALIGNMENT
                                                                           : MIN_GM_ALIGNMENT);
    return add_buffer(runtime, buffer);
}

static uint64_t find_gm_alignment(const struct nw_sim *sim)
{
    uint64_t alignment = MIN_GM_ALIGNMENT;
    NW_EACH (module, &sim->modules)
        if ((*module)->class == &smmu_class)
            alignment = nw_max(alignment, nw_get_param(*module, "page_size"));
    return alignment;
}

static nw_address allocate_pages(struct nw_runtime *runtime, struct buffer buffer)
{
    buffer.base =
        nw_round_up(runtime->allocated_bytes[SPACE_GM],
                    is_packing_buffers(runtime) ? PACKED_GM_ALIGNMENT : find_gm_alignment(runtime->session.sim));
    uint64_t end = buffer.base + buffer.bytes;
    struct mem_access last_byte = {.kind = ACCESS_PEEK, .address = end - 1, .bytes = 1, .data = &(uint8_t){0}};
    if (runtime->launcher && end <= NW_MAX_BUFFER_BYTES)
        launcher_access_memory(runtime->launcher, &last_byte);
    if (!last_byte.served)
        return check_untimed_callbacks(runtime) &&
               fail_invalid(runtime, "%s does not fit: the chip's memory does not reach %s", buffer.name,
                            nw_value_format(nw_round_up(end, 1 << 20), NW_BYTES).text);
    runtime->allocated_bytes[SPACE_GM] = end;
    return add_buffer(runtime, buffer);
}

nw_address allocate_internal_gm(struct nw_runtime *runtime, const char *name, uint64_t bytes)
{
    return allocate_pages(runtime, (struct buffer){.name = name, .bytes = bytes});
}

nw_address nw_allocate_gm(struct nw_runtime *runtime, nw_site site, const struct nw_gm_buffer *request)
{
    if (!begin_host_call(runtime, site, "gm") || !check_name_and_size(runtime, request->name, request->bytes) ||
        (request->is_private && !check_target(runtime, NW_TARGET_ASCEND, "a private buffer", nullptr)) ||
        (request->is_constant && !check_target(runtime, NW_TARGET_MLU, "a constant buffer", nullptr)) ||
        (request->chip.is_set && !(check_target(runtime, NW_TARGET_MLU, "the option chip", nullptr) &&
                                   check_chip_option(runtime, request->chip))))
        return 0;
    bool has_layout = runtime->target->has_memory_layout;
    struct buffer buffer = {.name = request->name,
                            .bytes = (uint64_t)request->bytes,
                            .is_shareable = !has_layout && !request->is_private,
                            .is_constant = request->is_constant,
                            .chip = (uint8_t)get_option(request->chip, 0)};
    nw_address address = has_layout ? allocate_in_layout(runtime, buffer) : allocate_pages(runtime, buffer);
    if (address && request->is_uninitialized && runtime->session.checker)
        checker_add_undefined_range(runtime->session.checker, runtime->buffers.at[runtime->buffers.count - 1].base,
                                    buffer.bytes);
    return address;
}

enum nw_status nw_free_gm(struct nw_runtime *runtime, nw_site site, nw_address address)
{
    struct buffer_address decoded;
    if (!begin_host_call(runtime, site, "free") || !decode_address(runtime, address, &decoded))
        return runtime->status;
    if (decoded.offset || decoded.buffer->space != SPACE_GM || decoded.buffer->is_freed)
        fail_invalid(runtime, "address 0x%" PRIx64 " is not the start of a live buffer in GM", (uint64_t)address);
    else
        runtime->buffers.at[decoded.buffer - runtime->buffers.at].is_freed = true;
    return runtime->status;
}

nw_address nw_allocate_host_memory(struct nw_runtime *runtime, nw_site site, const char *name, int64_t bytes)
{
    if (!begin_host_call(runtime, site, "host_memory") || !check_target(runtime, NW_TARGET_MLU, "host_memory", "gm") ||
        !check_name_and_size(runtime, name, bytes))
        return 0;
    return allocate_in_layout(runtime, (struct buffer){.name = name, .bytes = (uint64_t)bytes, .chip = HOST_CHIP});
}

/* That which an mmad needs of an operand in `space`. */
static uint64_t get_allocation_alignment(enum space space)
{
    static const uint16_t alignments[SPACE_COUNT] = {[SPACE_L0A] = FRACTAL_BYTES,
                                                     [SPACE_L0B] = FRACTAL_BYTES,
                                                     [SPACE_L0C] = ACCUMULATOR_FRACTAL_BYTES,
                                                     [SPACE_BT] = ACCUMULATOR_ROW_BYTES};
    return nw_max(alignments[space], MEM_BEAT);
}

nw_address nw_allocate_on_chip(struct nw_runtime *runtime, nw_site site, enum space space, const char *name,
                               int64_t bytes)
{
    if (!begin_host_call(runtime, site, "alloc") ||
        !check_range(runtime, "space", space, SPACE_GM + 1, SPACE_COUNT - 1) || !check_space(runtime, space) ||
        !check_name_and_size(runtime, name, bytes))
        return 0;
    struct buffer buffer = {
        .name = name, .space = space, .base = runtime->allocated_bytes[space], .bytes = (uint64_t)bytes};
    uint64_t capacity = get_space_bytes(runtime, space);
    if (!capacity)
        return fail_invalid(runtime, "%s needs %s, which this chip does not have", name, space_names[space]);
    if (!check_free_bytes(runtime, &buffer, space_names[space], capacity - buffer.base))
        return 0;
    runtime->allocated_bytes[space] =
        nw_min(nw_round_up(buffer.base + buffer.bytes, get_allocation_alignment(space)), capacity);
    return add_buffer(runtime, buffer);
}
