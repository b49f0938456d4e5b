/* Each memory has the set of its undefined bytes. That of GM is usually empty, and then costs one test. */
#include "sync/checker/undefined_bytes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/base/hash_table.h"
#include "model/protocol/layout.h"

/* GM has a set for each page, so that scattered writes take constant time. */
constexpr uint64_t PAGE_BYTES = 256 << 10;

struct on_chip_memory {
    uint64_t owner; /* the run, or for SRAM the task, that last used it */
    struct range_set undefined;
};

struct definedness *definedness_new(struct checker *checker)
{
    struct definedness *state = nw_alloc(1, sizeof(*state));
    state->checker = checker;
    for (size_t i = 0; i < checker->options.core_count; i++)
        state->memory_count =
            nw_max(state->memory_count, ((size_t)checker->cores[i].config.block + 1) * MAX_SUBS * SPACE_COUNT);
    state->memory_count += checker->options.core_count;
    state->memories = nw_alloc(state->memory_count, sizeof(*state->memories));
    return state;
}

void definedness_free(struct definedness *state)
{
    for (size_t i = 0; state->gm_pages && i < state->gm_pages->capacity; i++)
        if (state->gm_pages->entries[i].pointer)
            free(((const struct range_set *)state->gm_pages->entries[i].pointer)->at);
    for (size_t i = 0; i < state->memory_count; i++)
        free(state->memories[i].undefined.at);
    free(state->gm_pages);
    free(state->memories);
    free(state->found.at);
    free(state);
}

/* Null for a buffer in GM. */
static inline struct range_set *get_private_set(const struct use *use, const struct operand *operand)
{
    if (!use->thread || (operand->space == SPACE_GM && !is_stack_address(operand->address)))
        return nullptr;
    const struct core *core = use->thread->core;
    size_t block = core->config.block;
    size_t group = operand->space == SPACE_SRAM ? (block ^ operand->sub) * MAX_SUBS : block * MAX_SUBS + operand->sub;
    struct on_chip_memory *memory =
        &use->state
             ->memories[operand->space == SPACE_GM ? use->state->memory_count - 1 - use->thread->index / PIPE_COUNT
                                                   : group * SPACE_COUNT + operand->space];
    uint64_t owner = operand->space == SPACE_SRAM ? core->run >> RUN_BLOCK_BITS : core->run;
    if (nw_unlikely(memory->owner != owner)) {
        memory->owner = owner;
        range_set_assign(&memory->undefined, (struct byte_range){0, UINT64_MAX}, true);
    }
    return &memory->undefined;
}

/* Null if the page of `address` has always been defined. */
static struct range_set *find_gm_set(const struct definedness *state, uint64_t address)
{
    return state->gm_pages
               ? (struct range_set *)nw_hash_find(state->gm_pages, address / PAGE_BYTES, nullptr, nullptr)->pointer
               : nullptr;
}

static uint64_t get_page_end(uint64_t address)
{
    return address - address % PAGE_BYTES + PAGE_BYTES;
}

static void assign_gm_range(struct definedness *state, struct byte_range range, bool is_undefined)
{
    for (uint64_t start = range.start; start < range.end; start = get_page_end(start)) {
        struct range_set *set = find_gm_set(state, start);
        if (!set && is_undefined) {
            set = nw_arena_alloc(&state->checker->sim->arena, 1, sizeof(*set));
            state->gm_pages = nw_hash_reserve(state->gm_pages, 1);
            nw_hash_insert(state->gm_pages, start / PAGE_BYTES, nullptr, nullptr)->pointer = set;
        }
        if (set)
            range_set_assign(set, (struct byte_range){start, nw_min(range.end, get_page_end(start))}, is_undefined);
    }
}

void definedness_add_undefined_gm(struct definedness *state, struct byte_range range)
{
    assign_gm_range(state, range, true);
}

static struct byte_range get_extent(const struct operand *operand)
{
    return (struct byte_range){operand->address, operand_get_end(operand)};
}

void assign_operand(const struct use *use, const struct operand *operand, bool is_undefined)
{
    struct range_set *set = get_private_set(use, operand);
    if (set ? range_set_is_uniform(set, get_extent(operand), is_undefined) : !use->state->gm_pages && !is_undefined)
        return;
    struct footprint footprint = get_operand_footprint(operand);
    for (uint64_t start = footprint.start; footprint.bursts--; start += footprint.stride) {
        struct byte_range burst = {start, start + footprint.bytes};
        if (set)
            range_set_assign(set, burst, is_undefined);
        else
            assign_gm_range(use->state, burst, is_undefined);
    }
}

/* Appends the members of `set` within `range` to `found`, where `range` starts at `offset`. */
static void collect_ranges(struct range_set *found, const struct range_set *set, struct byte_range range,
                           uint64_t offset)
{
    for (size_t i = range_set_find_index(set, range.start); i < set->count && set->at[i].start < range.end; i++) {
        uint64_t start = offset + nw_max(set->at[i].start, range.start) - range.start,
                 end = offset + nw_min(set->at[i].end, range.end) - range.start;
        if (found->count && found->at[found->count - 1].end == start)
            found->at[found->count - 1].end = end;
        else
            nw_push(found, (struct byte_range){start, end});
    }
}

static void collect_undefined_bytes(struct definedness *state, const struct range_set *set,
                                    const struct operand *operand)
{
    if (set && range_set_is_uniform(set, get_extent(operand), true)) {
        nw_push(&state->found, (struct byte_range){0, operand->bytes * operand->bursts});
        return;
    }
    for (uint64_t burst = 0; burst < operand->bursts; burst++) {
        uint64_t first = operand->address + burst * operand->stride, end = first + operand->bytes;
        for (uint64_t start = first; start < end; start = get_page_end(start)) {
            const struct range_set *page = set ? set : find_gm_set(state, start);
            if (page)
                collect_ranges(&state->found, page, (struct byte_range){start, nw_min(end, get_page_end(start))},
                               burst * operand->bytes + start - first);
        }
    }
}

bool find_undefined_bytes(const struct use *use, const struct operand *operand)
{
    const struct range_set *set = get_private_set(use, operand);
    use->state->found.count = 0;
    if (set ? !range_set_is_uniform(set, get_extent(operand), false) : use->state->gm_pages != nullptr)
        collect_undefined_bytes(use->state, set, operand);
    return use->state->found.count;
}

uint64_t get_byte_address(const struct operand *operand, uint64_t offset)
{
    return operand->address + offset / operand->bytes * operand->stride + offset % operand->bytes;
}

void report_undefined_read(const struct use *use, const struct operand *operand)
{
    const struct checker *checker = use->state->checker;
    if (nw_report_repeat(checker->sim, NW_UNINITIALIZED_READ, use->site, 0))
        return;
    struct byte_range first = use->state->found.at[0];
    uint64_t address = get_byte_address(operand, first.start),
             bytes = nw_min(first.end - first.start, operand->bytes - first.start % operand->bytes);
    struct named_buffer buffer = checker->options.find_buffer(checker->options.context, operand->space, address);
    char *reader = use->thread ? nw_format("%s on %.*s", use->name, NW_PARENT(use->thread->core->config.pipes[PIPE_S]))
                               : nw_format("%s", use->name);
    nw_report(checker->sim, NW_UNINITIALIZED_READ, use->site, 0,
              "%s reads bytes %" PRIu64 " to %" PRIu64 " of %s, which are undefined: %s has not written them, or has "
              "copied undefined bytes to them. Write them first, or leave them out of the operand",
              reader, address - buffer.base, address + bytes - 1 - buffer.base, buffer.name,
              get_private_set(use, operand) ? "this block" : "the scenario");
    free(reader);
}

void check_operand(const struct use *use, const struct operand *operand)
{
    if (operand->bursts && nw_unlikely(find_undefined_bytes(use, operand)))
        report_undefined_read(use, operand);
}
