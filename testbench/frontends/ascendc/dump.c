#include "testbench/frontends/ascendc/dump.h"

#include <inttypes.h>
#include <stdio.h>

#include "testbench/frontends/ascendc/device.h"
#include "testbench/runtime/core_memory.h"

/* Other cores print only between chunks of this size. */
constexpr uint32_t CHUNK_BYTES = 64 << 10;
/* The vendor reserves the end of UB for the temporaries of its calls. */
constexpr uint32_t RESERVED_UB_BYTES = 8192;

/* Prints `bracket` for each dimension that has a boundary before the element `index`. */
static void print_brackets(char bracket, const struct nw_asc_dump *dump, uint64_t index)
{
    uint64_t size = 1;
    for (uint32_t dimension = dump->rank; dimension > 0; dimension--) {
        size *= dump->shape[dimension - 1];
        if (index % size)
            return;
        putchar(bracket);
    }
}

/* The vendor's names, which scripts parse. */
static const char *const dump_type_names[DTYPE_COUNT] = {
    [DTYPE_I8] = "int8",        [DTYPE_U8] = "uint8",         [DTYPE_I16] = "int16",         [DTYPE_U16] = "uint16",
    [DTYPE_I32] = "int32",      [DTYPE_U32] = "uint32",       [DTYPE_I64] = "int64",         [DTYPE_U64] = "uint64",
    [DTYPE_I4] = "int4",        [DTYPE_F16] = "float16",      [DTYPE_BF16] = "bfloat16",     [DTYPE_F32] = "float32",
    [DTYPE_HIF8] = "hifloat8",  [DTYPE_FP8] = "fp8_e4m3fn",   [DTYPE_FP8_E5M2] = "fp8_e5m2", [DTYPE_E8M0] = "fp8_e8m0",
    [DTYPE_MXFP4] = "fp4_e2m1", [DTYPE_FP4_E1M2] = "fp4_e1m2"};

static void print_heading(const struct nw_asc_dump *dump)
{
    const char *position = dump->is_register         ? "REG"
                           : dump->space == SPACE_BT ? "BIAS"
                           : dump->space == SPACE_FB ? "FIXBUF"
                                                     : space_names[dump->space];
    printf("DumpTensor: desc=%u, addr=0x%" PRIx64 ", data_type=%s, position=%s, dump_size=%u\n", dump->label,
           dump->space == SPACE_GM ? (uintptr_t)dump->pointer ^ NW_ASC_GM_TAG : (uint32_t)(uintptr_t)dump->pointer,
           dump_type_names[dump->dtype], position, dump->count);
}

static void print_element(enum dtype dtype, const uint8_t *chunk, uint64_t index)
{
    union element values[2];
    uint64_t group_size = dtype_get_bits(dtype) < 8 ? 2 : 1;
    dtype_load(dtype, chunk + (index - index % group_size) * dtype_get_bits(dtype) / 8, values, group_size);
    if (dtype_is_float(dtype))
        printf("%f", values[index % group_size].real);
    else
        printf(dtype == DTYPE_U64 ? "%" PRIu64 : "%" PRId64, values[index % group_size].integer);
}

/* The scalar pipe loads the bytes of GM. `pointer` is the dump's own, or that of a copy of its elements. */
static void read_chunk(struct device_core *device, enum space space, const char *pointer, uint8_t *chunk,
                       uint64_t bytes)
{
    if (space == SPACE_GM)
        nw_asc_move_bytes(chunk, pointer, bytes, 1);
    else
        nw_peek_core_memory(device->core, device->site, nw_get_memory_base(space) + (int32_t)(uintptr_t)pointer, chunk,
                            (int64_t)bytes);
    check_device_status(device);
}

/* Prints the elements in their shape, if any, with "-" for the rest of the shape. */
static void print_dump(struct device_core *device, struct nw_asc_dump dump, const char *pointer)
{
    uint64_t size = dump.rank > 0, bits = dtype_get_bits(dump.dtype), chunk_size = CHUNK_BYTES * 8 / bits;
    for (uint32_t dimension = 0; dimension < dump.rank; dimension++)
        size = nw_min(size * dump.shape[dimension], UINT32_MAX);
    const char *separator = size ? "," : ", ";
    if (!size) {
        dump.rank = 1;
        size = dump.shape[0] = dump.count;
    }
    uint8_t chunk[CHUNK_BYTES];
    for (uint64_t i = 0, total = nw_max(size, dump.count); i < total; i++) {
        if (i < dump.count && i % chunk_size == 0)
            read_chunk(device, dump.space, pointer + i * bits / 8, chunk,
                       (nw_min(dump.count - i, chunk_size) * bits + 7) / 8);
        if (!i)
            print_heading(&dump);
        if (i < size)
            print_brackets('[', &dump, i);
        if (i < dump.count)
            print_element(dump.dtype, chunk, i % chunk_size);
        else
            putchar('-');
        if (i < size)
            print_brackets(']', &dump, i + 1);
        bool ends_row = i < size && (i + 1) % dump.shape[dump.rank - 1] == 0;
        fputs(i + 1 == total ? "\n" : ends_row ? ",\n" : separator, stdout);
    }
}

static void wait_for_all_pipes(struct device_core *device)
{
    nw_issue_pipe_barrier(device->core, device->site, PIPE_ALL);
    nw_asc_wait_for_issue();
}

void nw_asc_dump_elements(const struct nw_asc_dump *dump)
{
    struct device_core *device = get_running_core();
    wait_for_all_pipes(device);
    print_dump(device, *dump, dump->pointer);
}

static uint64_t get_copy_bytes(const struct nw_asc_dump *dump)
{
    return nw_round_up(((uint64_t)dump->count * dtype_get_bits(dump->dtype) + 7) / 8, VECTOR_REGISTER_BYTES);
}

static uint64_t get_first_copy_offset(void)
{
    return nw_runtime_get_memory_bytes(current_program->runtime, SPACE_UB) - RESERVED_UB_BYTES;
}

uint32_t nw_asc_defer_dump(const struct nw_asc_dump *dump)
{
    struct device_core *device = get_running_core();
    uint64_t used_bytes = 0;
    NW_EACH (earlier, &device->deferred_dumps)
        used_bytes += get_copy_bytes(earlier);
    if (used_bytes + get_copy_bytes(dump) > RESERVED_UB_BYTES)
        fail_on_device(device, NW_OUT_OF_BOUNDS,
                       "the dumps of one vector function exceed the %u B of UB that are reserved", RESERVED_UB_BYTES);
    nw_push(&device->deferred_dumps, *dump);
    return (uint32_t)(get_first_copy_offset() + used_bytes);
}

void print_deferred_dumps(struct device_core *device)
{
    if (!device->deferred_dumps.count || nw_is_in_vector_function(device->core))
        return;
    wait_for_all_pipes(device);
    uint64_t offset = get_first_copy_offset();
    NW_EACH (dump, &device->deferred_dumps) {
        print_dump(device, *dump, (const char *)offset); // NOLINT(performance-no-int-to-ptr)
        offset += get_copy_bytes(dump);
    }
    device->deferred_dumps.count = 0;
}
