/* Finds the flags and barriers that order nothing, by processing each core's programs in issue order.
 *
 * For each pair of conflicting accesses, it marks as required the waits through which the later one's pipe first
 * synchronized with the earlier one; or if there are none, the last full barrier between them. All unmarked syncs can
 * be removed together. It is conservative: a strided operand counts as its whole extent, and an opaque instruction or
 * a cross-core flag as all of memory. A pipe flag counts as memory too, since it must be consumed before its next set.
 */
#include <stdlib.h>
#include <string.h>

#include "traces/explain/analysis.h"

constexpr int MAX_PIPES = 8;
constexpr int MAX_ACCESSES = 96;
constexpr int MAX_TRACKED_LINES = 64;
constexpr int SPACE_SHIFT = 56;
constexpr int FLAG_SPACE = 0xff;

/* For each pipe of a core, the epoch (instruction count) up to which it is known to have completed. */
struct vector_clock {
    uint64_t epochs[MAX_PIPES];
};

struct access_record {
    uint64_t start, end;
    uintptr_t group; /* its buffer, or else its space */
    size_t pipe_index;
    bool is_write;
    uint64_t first_epoch, last_epoch; /* a range of epochs, since records may be merged */
    uint64_t
        sync_masks[MAX_PIPES]; /* by pipe: a mask of the tracked lines through which it synchronized with this access */
};

struct pipe_clock {
    struct vector_clock clock;
    uint64_t epoch;
    uint64_t barrier_epoch;          /* at the last full barrier */
    uint64_t required_barrier_epoch; /* at the last required one */
    struct line_stats *barrier;
};

struct flag_state {
    struct trace_flag_name name;
    struct vector_clock clock;
    const struct line_stats *set;
    size_t setter;
    bool is_set;
};

struct program_state {
    struct pipe_clock pipes[MAX_PIPES];
    struct access_record accesses[MAX_ACCESSES]; /* oldest first */
    size_t access_count;
    NW_VEC(struct flag_state) flags;
    struct line_stats *barrier; /* the full barrier that it issued last, if nothing followed it */
};

struct sync_analyzer {
    struct trace_analysis *analysis;
    struct program_state *programs; /* by core */
    uint64_t *line_bits;            /* by line: its bit in the masks, or 0 if it is not tracked */
    uint64_t *consumer_masks;       /* by line: a mask of the tracked waits that consumed its sets */
    uint64_t required_mask;
    size_t tracked_count;
    bool *required_barriers; /* by line: whether it is a required full barrier */
};

static uint64_t get_line_bit(struct sync_analyzer *analyzer, const struct line_stats *line)
{
    if (!analyzer->line_bits[line->index] && analyzer->tracked_count < MAX_TRACKED_LINES)
        analyzer->line_bits[line->index] = nw_bit(analyzer->tracked_count++);
    return analyzer->line_bits[line->index];
}

static void join_clock(struct program_state *program, size_t receiver, size_t sender,
                       const struct vector_clock *sender_clock, uint64_t wait_mask)
{
    struct vector_clock *clock = &program->pipes[receiver].clock, old_clock = *clock;
    for (size_t pipe_index = 0; pipe_index < MAX_PIPES; pipe_index++)
        clock->epochs[pipe_index] = nw_max(clock->epochs[pipe_index], sender_clock->epochs[pipe_index]);
    if (!memcmp(clock, &old_clock, sizeof(old_clock)))
        return;
    for (struct access_record *record = program->accesses; record < program->accesses + program->access_count; record++)
        if (old_clock.epochs[record->pipe_index] <
                nw_min(record->last_epoch, sender_clock->epochs[record->pipe_index]) &&
            sender_clock->epochs[record->pipe_index] >= record->first_epoch)
            record->sync_masks[receiver] |= wait_mask | (sender == record->pipe_index ? 0 : record->sync_masks[sender]);
}

static struct vector_clock get_pipe_clock(const struct program_state *program, size_t pipe_index)
{
    struct vector_clock clock = program->pipes[pipe_index].clock;
    clock.epochs[pipe_index] = program->pipes[pipe_index].epoch;
    return clock;
}

static void mark_required_syncs(struct sync_analyzer *analyzer, struct program_state *program,
                                const struct access_record *later, bool in_order)
{
    for (const struct access_record *record = program->accesses; record < program->accesses + program->access_count;
         record++) {
        if (record->start >= later->end || later->start >= record->end || !(record->is_write || later->is_write))
            continue;
        if (record->pipe_index == later->pipe_index && (in_order || record->first_epoch == later->first_epoch))
            continue;
        struct pipe_clock *source = &program->pipes[record->pipe_index];
        if (source->required_barrier_epoch >= record->last_epoch)
            continue;
        analyzer->required_mask |= record->sync_masks[later->pipe_index];
        bool is_ordered = program->pipes[later->pipe_index].clock.epochs[record->pipe_index] >= record->last_epoch;
        if (!is_ordered && source->barrier_epoch >= record->first_epoch) {
            analyzer->required_barriers[source->barrier->index] = true;
            source->required_barrier_epoch = source->barrier_epoch;
        }
    }
}

static void remove_access(struct program_state *program, struct access_record *record)
{
    memmove(record, record + 1, (size_t)(program->accesses + --program->access_count - record) * sizeof(*record));
}

static bool can_merge_records(const struct access_record *a, const struct access_record *b, bool same_group)
{
    return a->pipe_index == b->pipe_index && a->is_write == b->is_write && (!same_group || a->group == b->group);
}

/* Merges the two oldest records that are compatible with `pattern`. Returns false if there are fewer. */
static bool merge_oldest_records(struct program_state *program, const struct access_record *pattern, bool same_group)
{
    struct access_record *older = nullptr;
    for (struct access_record *record = program->accesses; record < program->accesses + program->access_count;
         record++) {
        if (!can_merge_records(record, pattern, same_group))
            continue;
        if (!older) {
            older = record;
            continue;
        }
        record->start = nw_min(record->start, older->start);
        record->end = nw_max(record->end, older->end);
        record->first_epoch = older->first_epoch;
        for (size_t pipe_index = 0; pipe_index < MAX_PIPES; pipe_index++)
            record->sync_masks[pipe_index] |= older->sync_masks[pipe_index];
        remove_access(program, older);
        return true;
    }
    return false;
}

static void add_access(struct program_state *program, const struct access_record *latest)
{
    for (struct access_record *record = program->accesses; record < program->accesses + program->access_count;
         record++) {
        if (record->start == latest->start && record->end == latest->end && can_merge_records(record, latest, false)) {
            remove_access(program, record);
            break;
        }
    }
    /* The list usually fills because of a streaming access, so first merge records of the same buffer as `latest`. */
    bool has_capacity = program->access_count < MAX_ACCESSES || merge_oldest_records(program, latest, true);
    for (size_t i = 0; !has_capacity; i++)
        has_capacity = merge_oldest_records(program, &program->accesses[i % MAX_ACCESSES], i < MAX_ACCESSES);
    program->accesses[program->access_count++] = *latest;
}

/* The instruction being analyzed. */
struct instr_context {
    struct sync_analyzer *analyzer;
    struct program_state *program;
    const struct trace_instr *instr;
    struct line_stats *line;
    size_t pipe_index;
    bool in_order;
};

static struct access_record make_access(const struct instr_context *current, uint64_t space, uint64_t address,
                                        uint64_t bytes, bool is_write)
{
    uint64_t start = space << SPACE_SHIFT | address, epoch = current->program->pipes[current->pipe_index].epoch;
    const struct trace_buffer *buffer = trace_find_buffer(current->analyzer->analysis->trace, space - 1, address);
    return (struct access_record){
        start, start + bytes, buffer ? (uintptr_t)buffer : space, current->pipe_index, is_write, epoch, epoch, {}};
}

static struct access_record make_global_access(const struct instr_context *current)
{
    return make_access(current, 0, 0, (uint64_t)FLAG_SPACE << SPACE_SHIFT, true);
}

static void process_access(const struct instr_context *current, struct access_record record)
{
    mark_required_syncs(current->analyzer, current->program, &record, current->in_order);
    add_access(current->program, &record);
}

static void process_work(const struct instr_context *current)
{
    const struct trace_instr *instr = current->instr;
    if (instr->opaque) {
        process_access(current, make_global_access(current));
        return;
    }
    for (const struct trace_operand *from = instr->from; from < instr->from + TRACE_SOURCES; from++)
        if (from->space)
            process_access(current, make_access(current, from->space, from->address, from->extent, false));
    if (instr->to.space)
        process_access(current, make_access(current, instr->to.space, instr->to.address, instr->to.extent, true));
}

static struct flag_state *get_flag_state(struct program_state *program, struct trace_flag_name name)
{
    NW_EACH (flag, &program->flags)
        if (!memcmp(&flag->name, &name, sizeof(name)))
            return flag;
    nw_push(&program->flags, (struct flag_state){.name = name});
    return &program->flags.at[program->flags.count - 1];
}

/* A pipe flag or a mutex. */
static void process_flag(const struct instr_context *current)
{
    struct program_state *program = current->program;
    struct flag_state *flag = get_flag_state(program, current->instr->flag);
    struct access_record bit = make_access(current, FLAG_SPACE, (uint64_t)(flag - program->flags.at), 1, true);
    bool is_mutex = !flag->name.from;
    if (current->instr->role == ROLE_SET) {
        mark_required_syncs(current->analyzer, program, &bit, true);
        *flag = (struct flag_state){flag->name, get_pipe_clock(program, current->pipe_index), current->line,
                                    current->pipe_index, true};
        return;
    }
    uint64_t wait = is_mutex ? 0 : get_line_bit(current->analyzer, current->line);
    if (flag->is_set) {
        join_clock(program, current->pipe_index, flag->setter, &flag->clock, wait);
        current->analyzer->consumer_masks[flag->set->index] |= wait;
    } else if (!is_mutex) { /* its set has not been issued yet, and may propagate the ordering of any other wait */
        current->analyzer->required_mask = UINT64_MAX;
    }
    if (!is_mutex)
        add_access(program, &bit);
    flag->is_set = false;
}

static void process_counter(const struct instr_context *current)
{
    struct access_record global_access = make_global_access(current);
    if (current->instr->role == ROLE_SET)
        mark_required_syncs(current->analyzer, current->program, &global_access, true);
    else
        add_access(current->program, &global_access);
    current->line->is_cross_core = true;
}

static void visit_instr(void *context, const void *row)
{
    struct sync_analyzer *analyzer = context;
    struct trace_analysis *analysis = analyzer->analysis;
    const struct trace_instr *instr = row;
    const struct pipe_usage *usage = analysis_get_pipe_usage(analysis, instr->module), *scalar = usage->core->scalar;
    struct program_state *program = &analyzer->programs[usage->core->index];
    struct instr_context current = {analyzer,
                                    program,
                                    instr,
                                    analysis_get_line(analysis, instr->site, instr->pipe, (int64_t)instr->op),
                                    usage->pipe_index,
                                    usage == scalar ||
                                        trace_get_name(analysis->trace, TABLE_CLASS, instr->module).value};
    if (usage != scalar) {
        struct vector_clock issued = get_pipe_clock(program, scalar->pipe_index);
        join_clock(program, usage->pipe_index, scalar->pipe_index, &issued, 0);
    }
    program->pipes[usage->pipe_index].epoch++;

    if (instr->role == ROLE_WORK) {
        process_work(&current);
    } else if (instr->role != ROLE_BARRIER) {
        (trace_get_name(analysis->trace, TABLE_FLAG_KIND, instr->flag.kind).value > 1 ? process_counter
                                                                                      : process_flag)(&current);
    } else if (usage == scalar) {
        program->barrier = current.line;
    } else {
        struct vector_clock own_clock = get_pipe_clock(program, usage->pipe_index);
        join_clock(program, usage->pipe_index, usage->pipe_index, &own_clock, get_line_bit(analyzer, current.line));
    }
    if (instr->role != ROLE_BARRIER || usage != scalar)
        program->barrier = nullptr;
}

/* While a barrier blocks the scalar pipe, each pipe that it joins has a handover to it. */
static void visit_handover(void *context, const void *row)
{
    struct sync_analyzer *analyzer = context;
    const struct trace_handover *handover = row;
    if (nw_max(handover->set.module, handover->consumer.module) >=
        analyzer->analysis->trace->tables[TABLE_MODULE].count)
        return;
    const struct pipe_usage *from = analyzer->analysis->usage_by_module[handover->set.module];
    const struct pipe_usage *to = analyzer->analysis->usage_by_module[handover->consumer.module];
    struct program_state *program =
        from && to && to == to->core->scalar ? &analyzer->programs[to->core->index] : nullptr;
    if (!program || !program->barrier)
        return;
    if (from->core != to->core) {
        program->barrier->is_cross_core = true;
        return;
    }
    struct pipe_clock *pipe = &program->pipes[from->pipe_index];
    pipe->barrier_epoch = pipe->epoch;
    pipe->barrier = program->barrier;
    if (pipe->barrier->is_cross_core || analyzer->required_barriers[pipe->barrier->index])
        pipe->required_barrier_epoch = pipe->epoch;
}

/* If one consumer of a set is required, all are, such as the last waits after a loop. */
static void propagate_required_waits(struct sync_analyzer *analyzer)
{
    for (uint64_t before = 0; analyzer->required_mask != before;) {
        before = analyzer->required_mask;
        for (size_t set = 0; set < analyzer->analysis->lines.count; set++)
            analyzer->required_mask |=
                analyzer->consumer_masks[set] & analyzer->required_mask ? analyzer->consumer_masks[set] : 0;
    }
}

static bool can_analyze_syncs(const struct trace_analysis *analysis)
{
    NW_EACH (core, &analysis->cores)
        if (!(*core)->scalar || (*core)->pipe_count > MAX_PIPES)
            return false;
    return true;
}

static bool is_redundant_sync(const struct sync_analyzer *analyzer, const struct line_stats *line)
{
    if (!analyzer->analysis->is_clean_run || line->is_cross_core)
        return false;
    if (analyzer->line_bits[line->index])
        return !(analyzer->required_mask & analyzer->line_bits[line->index]);
    NW_EACH (core, &analyzer->analysis->cores)
        if (line->role == ROLE_BARRIER && line->pipe == (*core)->scalar->pipe)
            return !analyzer->required_barriers[line->index];
    return false;
}

void find_redundant_syncs(struct trace_analysis *analysis)
{
    if (!can_analyze_syncs(analysis))
        return;
    struct sync_analyzer analyzer = {.analysis = analysis,
                                     .programs = nw_alloc(analysis->cores.count + 1, sizeof(struct program_state)),
                                     .line_bits = nw_alloc(analysis->lines.count, sizeof(uint64_t)),
                                     .consumer_masks = nw_alloc(analysis->lines.count, sizeof(uint64_t)),
                                     .required_barriers = nw_alloc(analysis->lines.count, sizeof(bool))};
    struct trace_span whole_run = {0, analysis->end};
    trace_scan_records(analysis->trace, &(struct trace_scan){.kinds[TRACE_INSTR] = {visit_instr, whole_run},
                                                             .kinds[TRACE_HANDOVER] = {visit_handover, whole_run},
                                                             .context = &analyzer});
    propagate_required_waits(&analyzer);
    NW_EACH (line, &analysis->lines)
        (*line)->is_redundant = is_redundant_sync(&analyzer, *line);
    for (size_t core = 0; core < analysis->cores.count; core++)
        free(analyzer.programs[core].flags.at);
    free(analyzer.programs);
    free(analyzer.line_bits);
    free(analyzer.consumer_masks);
    free(analyzer.required_barriers);
}
