/* Exports instructions as Chrome trace events, which Perfetto opens: one process per core, one track per pipe.
 * Instructions that overlap in a pipe go to additional tracks below its first. Transactions become
 * bandwidth counters, for each core and for the chip. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "traces/export/arrows.h"
#include "traces/export/json_stream.h"
#include "traces/export/view.h"
#include "traces/format/event_queue.h"

constexpr int TRACKS_PER_RANK = 1 << 16;
constexpr int WARP_RANK = 100;
constexpr int DETAIL_CACHE_SIZE = 256;
constexpr int MAX_PERIODS = 1000;
constexpr int MIN_PERIOD = 100000;

struct track {
    uint64_t pipe;
    uint64_t tid;
    nw_time free_at;
};

struct core {
    char *name;
    uint64_t pid;
    NW_VEC(struct track) tracks;
    NW_VEC(uint64_t) warp_tids;        /* by warp; 0 until it has a track */
    uint64_t *bytes[TRACE_DIRECTIONS]; /* by the period in which their transactions ended; null if none did */
};

/* The result of view_format_instr, which is slow and the same for most instructions of a line. */
struct cached_detail {
    struct view_instr_key key;
    bool is_valid;
    struct view_text text;
};

struct timeline {
    const struct view *view;
    struct json_stream out;
    struct cached_detail details[DETAIL_CACHE_SIZE];
    NW_VEC(struct core *) cores;
    struct core **core_by_module; /* by module */
    event_queue running;          /* instructions by end time, so that a set precedes its wait */
    struct arrows *arrows;
    struct core *chip;
    nw_time period;
    uint64_t instr_count, event_count;
    uint64_t track_count;
    struct nw_arena arena;
};

/* Perfetto stores integer nanoseconds. If it rounded a start and a duration separately, adjacent
 * slices could overlap. */
static uint64_t round_to_ns(nw_time time)
{
    return time / 1000 + (time % 1000 >= 500);
}

/* Writes the keys that every event has, and leaves its object open. */
static void begin_event(struct timeline *timeline, const char *phase, const char *name, const struct core *core)
{
    struct json_stream *out = &timeline->out;
    if (timeline->event_count++)
        json_put(out, ",");
    json_put(out, "\n{\"ph\":\"");
    json_put(out, phase);
    json_put_string(out, "\",\"name\":", name);
    json_put_integer(out, ",\"pid\":", core->pid);
}

/* Events have times in microseconds. */
static void put_position(struct json_stream *out, uint64_t tid, uint64_t ns)
{
    json_put_integer(out, ",\"tid\":", tid);
    json_put_thousandths(out, ",\"ts\":", ns);
}

/* Leaves the object of its arguments open. */
static void begin_slice(struct timeline *timeline, const char *name, const struct core *core, uint64_t tid,
                        struct trace_span span)
{
    uint64_t start = round_to_ns(span.earliest), end = nw_max(start, round_to_ns(span.latest));
    begin_event(timeline, "X", name, core);
    put_position(&timeline->out, tid, start);
    json_put_thousandths(&timeline->out, ",\"dur\":", end - start);
    json_put(&timeline->out, ",\"args\":{");
}

/* Names and orders a process, whose `tid` is 0, or a thread. */
static void emit_metadata(struct timeline *timeline, const struct core *core, uint64_t tid, const char *name,
                          uint64_t rank)
{
    struct json_stream *out = &timeline->out;
    begin_event(timeline, "M", tid ? "thread_name" : "process_name", core);
    json_put_integer(out, ",\"tid\":", tid);
    json_put_string(out, ",\"args\":{\"name\":", name);
    json_put(out, "}}");
    begin_event(timeline, "M", tid ? "thread_sort_index" : "process_sort_index", core);
    json_put_integer(out, ",\"tid\":", tid);
    json_put_integer(out, ",\"args\":{\"sort_index\":", rank);
    json_put(out, "}}");
}

/* Cores are numbered in the order of their names, with block2 before block10. */
static uint64_t compute_core_rank(const struct trace *trace, const char *name)
{
    uint64_t rank = 1;
    NW_EACH (module, &trace->tables[TABLE_MODULE])
        rank += strverscmp(module->text, name) < 0;
    return rank;
}

/* Takes ownership of `name`. */
static struct core *add_core(struct timeline *timeline, char *name, uint64_t rank)
{
    struct core *core = nw_alloc(1, sizeof(*core));
    *core = (struct core){.name = name, .pid = timeline->cores.count + 1};
    nw_push(&timeline->cores, core);
    emit_metadata(timeline, core, 0, name, rank);
    return core;
}

static struct core *find_core(struct timeline *timeline, const char *path)
{
    char *name = nw_format("%.*s", trace_get_core_length(path), path);
    NW_EACH (core, &timeline->cores) {
        if (!strcmp((*core)->name, name)) {
            free(name);
            return *core;
        }
    }
    return add_core(timeline, name, compute_core_rank(timeline->view->trace, name));
}

static struct core *get_module_core(struct timeline *timeline, uint64_t module)
{
    if (!timeline->core_by_module[module])
        timeline->core_by_module[module] =
            find_core(timeline, trace_get_text(timeline->view->trace, TABLE_MODULE, module));
    return timeline->core_by_module[module];
}

/* Takes ownership of `name`. */
static uint64_t add_track(struct timeline *timeline, const struct core *core, char *name, uint64_t rank)
{
    /* Perfetto treats a thread whose tid equals a pid as that process's main thread. */
    uint64_t tid = timeline->view->trace->tables[TABLE_MODULE].count + 1 + ++timeline->track_count;
    emit_metadata(timeline, core, tid, name, rank);
    free(name);
    return tid;
}

static struct track *find_free_track(struct timeline *timeline, struct core *core, const struct trace_instr *instr)
{
    unsigned busy_tracks = 0;
    NW_EACH (track, &core->tracks) {
        if (track->pipe == instr->pipe && track->free_at <= instr->started)
            return track;
        busy_tracks += track->pipe == instr->pipe;
    }
    struct profiler_track profiler_track = view_get_profiler_track(timeline->view->trace, instr->pipe);
    char *name =
        busy_tracks ? nw_format("%s +%u", profiler_track.name, busy_tracks) : nw_format("%s", profiler_track.name);
    uint64_t tid = add_track(timeline, core, name, profiler_track.rank * TRACKS_PER_RANK + busy_tracks);
    nw_push(&core->tracks, (struct track){.pipe = instr->pipe, .tid = tid});
    return &core->tracks.at[core->tracks.count - 1];
}

static void put_operand(struct json_stream *out, const struct trace *trace, const char *key,
                        struct trace_operand operand)
{
    if (!operand.space)
        return;
    const struct trace_buffer *buffer = trace_find_buffer(trace, operand.space - 1, operand.address);
    json_put(out, key);
    json_put_escaped(out, trace_get_text(trace, TABLE_SPACE, operand.space - 1));
    json_put(out, " 0x");
    json_put_digits(out, operand.address, 16, 1);
    if (buffer) {
        json_put(out, " (");
        json_put_escaped(out, buffer->name);
        json_put_integer(out, " + ", operand.address - buffer->base);
        json_put(out, ")");
    }
    json_put(out, "\"");
}

static const char *format_detail(struct timeline *timeline, const struct trace_instr *instr)
{
    struct view_instr_key key = view_get_instr_key(timeline->view->trace, instr);
    struct cached_detail *detail =
        &timeline->details[nw_random(&(uint64_t){instr->site ^ instr->op << 48 ^ instr->flag.id << 56}) %
                           DETAIL_CACHE_SIZE];
    if (!detail->is_valid || memcmp(&detail->key, &key, sizeof(key)) != 0)
        *detail = (struct cached_detail){key, true, view_format_instr(timeline->view->trace, instr)};
    return detail->text.text;
}

static void put_instr_arguments(struct timeline *timeline, const struct trace_instr *instr)
{
    struct json_stream *out = &timeline->out;
    const struct trace *trace = timeline->view->trace;
    json_put(out, "\"code\":\"");
    if (instr->site) {
        struct nw_location where = trace_get_location(trace, instr->site);
        json_put_escaped(out, where.file);
        json_put_integer(out, ":", (uint64_t)where.line);
    }
    json_put_string(out, "\",\"detail\":", format_detail(timeline, instr));
    json_put_integer(out, ",\"instr\":", instr->number);
    json_put_thousandths(out, ",\"issued_ns\":", instr->issued);
    json_put_thousandths(out, ",\"started_ns\":", instr->started);
    json_put_thousandths(out, ",\"ended_ns\":", instr->ended);
    if (instr->unfinished)
        json_put(out, ",\"unfinished\":true");
    put_operand(out, trace, ",\"to\":\"", instr->to);
    put_operand(out, trace, ",\"from\":\"", instr->from[0]);
    put_operand(out, trace, ",\"with\":\"", instr->from[1]);
    put_operand(out, trace, ",\"and\":\"", instr->from[2]);
}

/* Perfetto binds an arrow's end to the last slice that began on its track, and points it at whichever of its two slices
 * began later. A wait usually begins before its set, so its arrows end on an instant in its last nanosecond. */
static void emit_arrows(struct timeline *timeline, const struct core *core, uint64_t tid,
                        const struct trace_instr *instr, const arrow_list *arrows)
{
    bool set = instr->role == ROLE_SET;
    uint64_t timestamp_ns = round_to_ns(instr->started);
    if (!set && arrows->count) {
        timestamp_ns = nw_max(timestamp_ns, nw_max(round_to_ns(instr->ended), 1) - 1);
        NW_EACH (arrow, arrows)
            timestamp_ns = nw_max(timestamp_ns, round_to_ns(arrow->sent));
        begin_event(timeline, "i", "released", core);
        put_position(&timeline->out, tid, timestamp_ns);
        json_put(&timeline->out, ",\"s\":\"t\"}");
    }
    NW_EACH (arrow, arrows) {
        begin_event(timeline, set ? "s" : "f", view_format_flag(timeline->view->trace, arrow->flag).text, core);
        put_position(&timeline->out, tid, timestamp_ns);
        json_put_integer(&timeline->out, ",\"bp\":\"e\",\"cat\":\"flag\",\"id\":", arrow->id);
        json_put(&timeline->out, "}");
    }
}

static void emit_instr(struct timeline *timeline, const struct trace_instr *instr)
{
    const struct trace *trace = timeline->view->trace;
    const arrow_list *arrows = arrows_process_instr(timeline->arrows, instr);
    if (!view_has_module(timeline->view, instr->module))
        return;
    struct core *core = get_module_core(timeline, instr->module);
    struct track *track = find_free_track(timeline, core, instr);
    track->free_at = instr->ended;

    begin_slice(timeline, trace_get_text(trace, TABLE_OPCODE, instr->op), core, track->tid,
                (struct trace_span){instr->started, instr->ended});
    put_instr_arguments(timeline, instr);
    json_put(&timeline->out, "}}");
    emit_arrows(timeline, core, track->tid, instr, arrows);
}

static void emit_ended_instrs(struct timeline *timeline, nw_time limit)
{
    for (struct timed_event event; event_queue_pop(&timeline->running, limit, &event);) {
        emit_instr(timeline, event.item);
        nw_arena_free_pooled(&timeline->arena, event.item, sizeof(struct trace_instr));
    }
}

static void visit_instr(void *context, const void *row)
{
    struct timeline *timeline = context;
    const struct trace_instr *instr = row;
    if (instr->started > timeline->view->window.latest)
        return;
    if (instr->issued)
        emit_ended_instrs(timeline, instr->issued - 1);
    struct trace_instr *copy = nw_arena_alloc_pooled(&timeline->arena, sizeof(*copy));
    *copy = *instr;
    event_queue_push(&timeline->running, (struct timed_event){instr->ended, timeline->instr_count++, copy});
}

static void visit_handover(void *context, const void *row)
{
    struct timeline *timeline = context;
    const struct trace_handover *handover = row;
    if (handover->sent)
        emit_ended_instrs(timeline, handover->sent - 1);
    arrows_add_handover(timeline->arrows, handover);
}

static void visit_warp(void *context, const void *row)
{
    struct timeline *timeline = context;
    const struct trace *trace = timeline->view->trace;
    const struct trace_warp *warp = row;
    if (warp->warp >= TRACE_MAX_WARPS)
        return;
    struct core *core = get_module_core(timeline, warp->module);
    while (core->warp_tids.count <= warp->warp)
        nw_push(&core->warp_tids, 0);
    uint64_t *tid = &core->warp_tids.at[warp->warp];
    if (!*tid)
        *tid =
            add_track(timeline, core, nw_format("warp %" PRIu64, warp->warp), WARP_RANK * TRACKS_PER_RANK + warp->warp);
    begin_slice(timeline, trace_get_text(trace, TABLE_WARP_STATE, warp->state), core, *tid,
                (struct trace_span){warp->start, warp->end});
    json_put(&timeline->out, "\"code\":\"");
    if (warp->site) {
        struct nw_location where = trace_get_location(trace, warp->site);
        json_put_escaped(&timeline->out, basename(where.file));
        json_put_integer(&timeline->out, ":", (uint64_t)where.line);
    }
    json_put(&timeline->out, "\"}}");
}

static void count_bytes(struct core *core, enum trace_direction direction, size_t period, uint64_t bytes)
{
    if (!core->bytes[direction])
        core->bytes[direction] = nw_alloc(MAX_PERIODS + 1, sizeof(uint64_t));
    core->bytes[direction][period] += bytes;
}

static void visit_txn(void *context, const void *row)
{
    struct timeline *timeline = context;
    const struct view *view = timeline->view;
    const struct trace_txn *txn = row;
    if (txn->ended < view->window.earliest || txn->ended > view->window.latest)
        return;
    size_t period = (txn->ended - view->window.earliest) / timeline->period;
    for (enum trace_direction direction = 0; direction < TRACE_DIRECTIONS; direction++) {
        if (!trace_has_payload(view->trace, txn, direction))
            continue;
        count_bytes(timeline->chip, direction, period, txn->bytes);
        if (view_has_module(view, txn->module))
            count_bytes(get_module_core(timeline, txn->module), direction, period, txn->bytes);
    }
}

static void emit_counter(struct timeline *timeline, const struct core *core, enum trace_direction direction)
{
    const uint64_t *bytes = core->bytes[direction];
    for (size_t i = 0; bytes && i <= MAX_PERIODS; i++) {
        if (i && bytes[i] == bytes[i - 1])
            continue;
        struct json_stream *out = &timeline->out;
        begin_event(timeline, "C", direction == DIRECTION_READ ? "read" : "write", core);
        json_put_thousandths(out, ",\"ts\":", round_to_ns(timeline->view->window.earliest + i * timeline->period));
        json_put_thousandths(
            out, ",\"args\":{\"GB/s\":", (uint64_t)llround(1000 * (double)bytes[i] / nw_ns(timeline->period)));
        json_put(out, "}}");
    }
}

void view_write_perfetto(const struct view *view)
{
    struct timeline timeline = {
        .view = view,
        .out.file = view->out,
        .arrows = arrows_create(view),
        .core_by_module = nw_alloc(view->trace->tables[TABLE_MODULE].count + 1, sizeof(struct core *)),
        .period = ((view->window.latest - view->window.earliest) / MAX_PERIODS / MIN_PERIOD + 1) * MIN_PERIOD,
    };
    json_put(&timeline.out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    timeline.chip = add_core(&timeline, nw_format("%s", view->modules ? "all shown" : "whole chip"), 0);
    struct trace_scan instrs = {/* of every module, since arrows cross cores */
                                .kinds[TRACE_INSTR] = {visit_instr, view->window},
                                .kinds[TRACE_HANDOVER] = {visit_handover, view->window},
                                .context = &timeline};
    trace_scan_records(view->trace, &instrs);
    emit_ended_instrs(&timeline, NW_NEVER);

    struct trace_scan warps = {
        .kinds[TRACE_WARP] = {visit_warp, view->window}, .modules = view->modules, .context = &timeline};
    trace_scan_records(view->trace, &warps);

    struct trace_scan txns = {.kinds[TRACE_TXN] = {visit_txn, view->window},
                              .modules = view->modules,
                              .any_order = true,
                              .context = &timeline};
    trace_scan_records(view->trace, &txns);
    NW_EACH (core, &timeline.cores)
        for (enum trace_direction direction = 0; direction < TRACE_DIRECTIONS; direction++)
            emit_counter(&timeline, *core, direction);
    json_put(&timeline.out, "\n]}\n");
    json_flush(&timeline.out);

    NW_EACH (core, &timeline.cores) {
        free((*core)->name);
        free((*core)->tracks.at);
        free((*core)->warp_tids.at);
        free((*core)->bytes[DIRECTION_READ]);
        free((*core)->bytes[DIRECTION_WRITE]);
        free(*core);
    }
    arrows_free(timeline.arrows);
    free(timeline.cores.at);
    free(timeline.core_by_module);
    free(timeline.running.at);
    nw_arena_release(&timeline.arena);
}
