/* Loads and stores of a vector function are out of order. Two that touch the same bytes are ordered by a local memory
 * barrier, by naming the same register, or, for a store, by depending on the load or on a later one. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/core/vector/register_file.h"

constexpr uint32_t NO_RACE = UINT32_MAX;

static bool check_bounds(const struct register_file *file, const struct register_instruction *instruction,
                         int64_t address, uint32_t bytes)
{
    if (address >= instruction->buffer.start && address + bytes <= instruction->buffer.end)
        return true;
    int64_t offset = address - instruction->buffer.start;
    nw_report(file->sim, NW_OUT_OF_BOUNDS, instruction->site, 0,
              "bytes %" PRId64 " to %" PRId64 " of %s are accessed, but it has %u", offset, offset + bytes - 1,
              instruction->buffer.name, instruction->buffer.end - instruction->buffer.start);
    return false;
}

static void report_race(const struct register_file *file, enum hazard_kind kind, nw_site earlier_site,
                        const struct register_instruction *later, int64_t address)
{
    static const char *const accesses[][2] = {{"store", "load"}, {"load", "store"}, {"store", "store"}};
    if (file->program->reports_races && !nw_report_repeat(file->sim, NW_RACE, earlier_site, later->site))
        nw_report(file->sim, NW_RACE, earlier_site, later->site,
                  "a register %s and a later register %s of one vector function access byte %" PRId64
                  " of %s, with no order between the two. Put a local memory barrier (LocalMemBar, or reg.barrier in "
                  "Lua) of the kind %s_%s between them",
                  accesses[kind][0], accesses[kind][1], address - later->buffer.start, later->buffer.name,
                  accesses[kind][0], accesses[kind][1]);
}

static void record_access(struct register_program *program, struct register_instruction *instruction, uint64_t epoch,
                          uint32_t address, uint32_t bytes, bool is_moved, int32_t source_offset)
{
    bool is_write = instruction->port == PORT_STORE;
    if (instruction->last_access < program->accesses.count) {
        struct register_access *last = &program->accesses.at[instruction->last_access];
        if (last->epoch == epoch && last->site == instruction->site && last->is_write == is_write &&
            last->is_moved == is_moved && last->source_offset == source_offset && address >= last->address &&
            address <= last->address + last->bytes) {
            last->bytes = (uint32_t)nw_max(last->bytes, address + bytes - last->address);
            return;
        }
    }
    instruction->last_access = program->accesses.count;
    nw_push(&program->accesses,
            (struct register_access){epoch, address, bytes, instruction->site, is_write, is_moved, source_offset});
}

/* A bit for each byte of `block` within the range. */
static uint32_t get_byte_mask(uint32_t block, uint32_t address, uint32_t bytes)
{
    uint32_t start = block * SCRATCH_BLOCK, end = address + bytes;
    return (address > start ? UINT32_MAX << (address - start) : UINT32_MAX) &
           (end < start + SCRATCH_BLOCK ? UINT32_MAX >> (start + SCRATCH_BLOCK - end) : UINT32_MAX);
}

#define EACH_BLOCK(block, address, bytes) \
    for (uint32_t block = (address) / SCRATCH_BLOCK; block * SCRATCH_BLOCK < (address) + (bytes); block++)

/* Returns those of `byte_mask` for which a barrier of `kind` is missing. */
static uint32_t get_unordered_bytes(const struct register_file *file, uint32_t block, enum hazard_kind kind,
                                    uint32_t byte_mask)
{
    const struct hazard *hazard = &file->hazards[block][kind];
    return hazard->sequence > file->barrier_sequences[kind] ? hazard->byte_mask & byte_mask : 0;
}

static void add_hazard(struct register_file *file, uint32_t block, enum hazard_kind kind, uint32_t byte_mask,
                       const struct register_instruction *instruction, uint64_t sequence)
{
    struct hazard *hazard = &file->hazards[block][kind];
    if (sequence <= file->barrier_sequences[kind])
        return;
    hazard->byte_mask = byte_mask | get_unordered_bytes(file, block, kind, UINT32_MAX);
    if (sequence >= hazard->sequence) {
        hazard->sequence = sequence;
        hazard->instruction_index = (uint32_t)(instruction - file->program->instructions.at);
    }
}

/* The register whose elements a load or store moves. Unaligned stores are ordered by their shared register. */
static uint16_t get_data_register(const struct register_instruction *instruction)
{
    return instruction->results[0] ? instruction->results[0] : instruction->sources[0];
}

static const struct register_instruction *get_earlier_instruction(const struct register_file *file, uint32_t block,
                                                                  enum hazard_kind kind)
{
    return &file->program->instructions.at[file->hazards[block][kind].instruction_index];
}

/* The caller checks the bounds later, so this reads only the part within the scratchpad. */
static struct deferred_load begin_load(struct register_execution *execution, int64_t address, uint8_t *data,
                                       uint32_t bytes)
{
    struct register_file *file = execution->file;
    struct deferred_load load = {execution->instruction, address, file->sequence, .bytes = bytes,
                                 .racing_offset = NO_RACE};
    bool starts_inside = address >= 0 && (uint64_t)address < file->store->size;
    uint32_t start = starts_inside ? (uint32_t)address : 0;
    uint32_t valid_bytes = starts_inside ? (uint32_t)nw_min(bytes, file->store->size - start) : 0;
    nw_store_read(file->store, start, data, valid_bytes);
    memset(data + valid_bytes, 0, bytes - valid_bytes);
    EACH_BLOCK (block, start, valid_bytes) {
        uint32_t unordered =
            get_unordered_bytes(file, block, HAZARD_STORE_LOAD, get_byte_mask(block, start, valid_bytes));
        if (!unordered)
            continue;
        const struct register_instruction *store = get_earlier_instruction(file, block, HAZARD_STORE_LOAD);
        file->epoch++;
        if (load.racing_offset == NO_RACE && store->sources[0] != execution->instruction->results[0]) {
            load.racing_offset = block * SCRATCH_BLOCK + nw_find_lowest_bit(unordered) - start;
            load.racing_site = store->site;
        }
    }
    load.epoch = file->epoch;
    execution->load_sequence = file->sequence;
    return load;
}

static void complete_load(struct register_file *file, struct deferred_load *load, uint32_t computed_start,
                          uint32_t used_bytes)
{
    struct register_instruction *instruction = load->instruction;
    bool is_computed = used_bytes > nw_max(computed_start, load->computed_bytes);
    if ((!is_computed && used_bytes <= load->used_bytes) || !check_bounds(file, instruction, load->address, used_bytes))
        return;
    if (load->racing_offset < used_bytes) {
        report_race(file, HAZARD_STORE_LOAD, load->racing_site, instruction, load->address + load->racing_offset);
        load->racing_offset = NO_RACE;
    }
    uint32_t address = (uint32_t)load->address;
    EACH_BLOCK (block, address, used_bytes) {
        uint32_t byte_mask = get_byte_mask(block, address, used_bytes);
        add_hazard(file, block, HAZARD_LOAD_STORE, byte_mask, instruction, load->sequence);
        /* The next store is ordered after this load, and so after the stores that it saw. */
        if (file->hazards[block][HAZARD_STORE_STORE].sequence < load->sequence)
            file->hazards[block][HAZARD_STORE_STORE].byte_mask &= ~byte_mask;
    }
    if (computed_start && used_bytes > load->used_bytes)
        record_access(file->program, instruction, load->epoch, address, used_bytes, true, 0);
    if (is_computed)
        record_access(file->program, instruction, load->epoch, address + computed_start, used_bytes - computed_start,
                      false, 0);
    load->used_bytes = (uint32_t)nw_max(load->used_bytes, used_bytes);
    if (!computed_start)
        load->computed_bytes = used_bytes;
    if (load->computed_bytes == load->bytes)
        load->instruction = nullptr;
}

void register_read_bytes(struct register_execution *execution, int64_t address, void *data, uint32_t bytes)
{
    struct deferred_load load = begin_load(execution, address, data, bytes);
    complete_load(execution->file, &load, 0, bytes);
}

void register_read_deferred(struct register_execution *execution, int64_t address, uint8_t *data, uint32_t bytes)
{
    struct deferred_load load = begin_load(execution, address, data, bytes);
    const uint16_t *results = execution->instruction->results;
    for (size_t i = 0; i < NW_LENGTH(execution->results) && results[i]; i++)
        get_register(execution->file, results[i])->load = load;
}

void register_use_loaded_bytes(struct register_file *file, struct vector_register *source, uint32_t computed_start,
                               uint32_t extent)
{
    struct deferred_load *load = &source->load;
    if (load->instruction)
        complete_load(file, load,
                      computed_start < extent ? computed_start * load->bytes / VECTOR_REGISTER_BYTES : load->bytes,
                      (uint32_t)nw_div_ceil((uint64_t)extent * load->bytes, VECTOR_REGISTER_BYTES));
}

static void check_store_order(const struct register_execution *execution, uint32_t block, enum hazard_kind kind,
                              uint32_t byte_mask)
{
    const struct register_file *file = execution->file;
    const struct register_instruction *store = execution->instruction;
    uint32_t unordered = get_unordered_bytes(file, block, kind, byte_mask);
    if (!unordered || (kind == HAZARD_LOAD_STORE && execution->load_sequence >= file->hazards[block][kind].sequence))
        return;
    const struct register_instruction *earlier = get_earlier_instruction(file, block, kind);
    if (get_data_register(earlier) != get_data_register(store) && get_data_register(earlier) != store->sources[0])
        report_race(file, kind, earlier->site, store, block * SCRATCH_BLOCK + nw_find_lowest_bit(unordered));
}

void register_write_bytes(struct register_execution *execution, int64_t address, const void *data, uint32_t bytes)
{
    struct register_file *file = execution->file;
    struct register_instruction *instruction = execution->instruction;
    if (!bytes || !check_bounds(file, instruction, address, bytes))
        return;
    uint32_t start = (uint32_t)address;
    EACH_BLOCK (block, start, bytes) {
        uint32_t byte_mask = get_byte_mask(block, start, bytes);
        check_store_order(execution, block, HAZARD_LOAD_STORE, byte_mask);
        check_store_order(execution, block, HAZARD_STORE_STORE, byte_mask);
        /* A later store need only be ordered after this one. */
        file->hazards[block][HAZARD_LOAD_STORE].byte_mask &= ~byte_mask;
        add_hazard(file, block, HAZARD_STORE_LOAD, byte_mask, instruction, file->sequence);
        add_hazard(file, block, HAZARD_STORE_STORE, byte_mask, instruction, file->sequence);
    }
    nw_store_write(file->store, start, data, bytes);
    /* The bytes of a contiguous load that a store passes on unchanged are as defined as they were. */
    const struct vector_register *source = get_register(file, instruction->sources[0]);
    uintptr_t offset = (uintptr_t)data - (uintptr_t)source->value.bytes;
    bool is_moved = offset < VECTOR_REGISTER_BYTES && source->load.instruction &&
                    source->load.bytes == VECTOR_REGISTER_BYTES && source->load.epoch == file->epoch;
    record_access(file->program, instruction, file->epoch, start, bytes, is_moved,
                  is_moved ? (int32_t)(source->load.address + (int64_t)offset - address) : 0);
}

void register_pass_barrier(struct register_file *file, enum local_barrier kinds)
{
    static_assert(BARRIER_LOAD_STORE == 1 << HAZARD_LOAD_STORE && BARRIER_STORE_STORE == 1 << HAZARD_STORE_STORE);
    for (enum hazard_kind kind = 0; kind < HAZARD_KIND_COUNT; kind++)
        if (kinds >> kind & 1)
            file->barrier_sequences[kind] = file->sequence;
    file->epoch += (kinds & BARRIER_STORE_LOAD) != 0;
}

static int compare_accesses(const void *left, const void *right)
{
    const struct register_access *a = left, *b = right;
    const uint64_t keys[][2] = {{a->epoch, b->epoch},
                                {a->is_write, b->is_write},
                                {a->is_moved != a->is_write, b->is_moved != b->is_write},
                                {(uint32_t)a->source_offset, (uint32_t)b->source_offset},
                                {a->site, b->site},
                                {a->address, b->address}};
    for (size_t i = 0; i < NW_LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

void register_merge_accesses(struct register_program *program)
{
    if (!program->accesses.count)
        return;
    qsort(program->accesses.at, program->accesses.count, sizeof(*program->accesses.at), compare_accesses);
    struct register_access *last = program->accesses.at;
    NW_EACH (access, &program->accesses) {
        if (access->epoch == last->epoch && access->is_write == last->is_write && access->is_moved == last->is_moved &&
            access->site == last->site && access->source_offset == last->source_offset &&
            access->address <= last->address + last->bytes)
            last->bytes = (uint32_t)nw_max(last->bytes, access->address + access->bytes - last->address);
        else
            *++last = *access;
    }
    program->accesses.count = (size_t)(last - program->accesses.at) + 1;
}
