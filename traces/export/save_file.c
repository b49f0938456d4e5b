/* Writes a GTKWave save file: the chip's traffic, one transaction's path, then a group for each core that ran, zoomed
 * to fit. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "traces/export/waves.h"

/* GTKWave's flags for a row. */
enum row_flag {
    ROW_HEX = 0x2,
    ROW_DECIMAL = 0x4,
    ROW_BINARY = 0x8,
    ROW_RIGHT = 0x20,
    ROW_BLANK = 0x200,
    ROW_COLLAPSED = 0x1000,
    ROW_ANALOG = 0x8000,
    ROW_STRETCH = 0x20000, /* adds its height to the analog row above */
    ROW_FULL_SCALE = 0x80000,
    ROW_CLOSED = 0x400000,
    ROW_GROUP_BEGIN = 0x800000,
    ROW_GROUP_END = 0x1000000,
};

enum colour { PLAIN, RED, ORANGE, YELLOW, GREEN, BLUE, INDIGO, VIOLET };

constexpr int EXPANDED_CORES = 2;
constexpr int EXPANDED_SELECTED_CORES = 4;
constexpr int FOLLOW_MARGIN_DIVISOR = 32;
constexpr int MAX_BINARY_WIDTH = 8;
constexpr int WAVE_PIXELS = 770;
constexpr int PIXELS_PER_FRAME = 200;

/* GTKWave would show only what follows the last dot, so the label has spaces between its parts. */
static void put_labelled_row(const struct waves *waves, const struct vcd_signal *signal, const char *scope,
                             const char *name, unsigned flags, enum colour colour)
{
    FILE *out = waves->view->save_file;
    bool is_hex = signal->type == VCD_ADDRESS || signal->type == VCD_MASK || signal->type == VCD_BITS;
    bool is_binary = signal->type == VCD_BIT || (signal->type == VCD_BITS && signal->width <= MAX_BINARY_WIDTH);
    fprintf(out, "@%x\n[color] %d\n+{",
            flags |
                (is_binary ? ROW_BINARY
                 : is_hex  ? ROW_HEX
                           : ROW_DECIMAL) |
                ROW_RIGHT,
            colour);
    for (; *scope; scope++)
        putc(*scope == '.' ? ' ' : *scope, out);
    fprintf(out, "%s%s} %s.%s%s\n", *name ? " " : "", name, signal->scope, signal->name, vcd_get_range(signal));
}

static void put_row(const struct waves *waves, const struct vcd_signal *signal, unsigned flags, enum colour colour)
{
    if (!signal)
        return;
    const char *dot = strrchr(signal->scope, '.');
    put_labelled_row(waves, signal, dot ? dot + 1 : signal->scope, signal->name, flags, colour);
}

static void put_plot(const struct waves *waves, const struct vcd_signal *signal, enum colour colour, unsigned height)
{
    put_row(waves, signal, ROW_ANALOG | ROW_FULL_SCALE, colour);
    while (signal && --height)
        fprintf(waves->view->save_file, "@%x\n-\n", ROW_STRETCH);
}

static void put_group(const struct waves *waves, const char *name, int length, unsigned boundary_flag, bool expanded)
{
    unsigned closed = boundary_flag == ROW_GROUP_END ? ROW_CLOSED | ROW_COLLAPSED : ROW_CLOSED;
    fprintf(waves->view->save_file, "@%x\n-%.*s\n", ROW_BLANK | boundary_flag | (expanded ? 0 : closed), length, name);
}

static void put_chip(const struct waves *waves)
{
    static const char name[] = "commands by stage";
    if (waves->view->modules && !waves->has_txns)
        return;
    put_plot(waves, waves->total.rates[DIRECTION_READ], GREEN, 2);
    put_plot(waves, waves->total.rates[DIRECTION_WRITE], ORANGE, 2);
    put_plot(waves, waves->total.outstanding, YELLOW, 2);
    put_group(waves, name, sizeof(name), ROW_GROUP_BEGIN, false);
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        put_plot(waves, waves->total.stages[stage], YELLOW, 2);
    put_group(waves, name, sizeof(name), ROW_GROUP_END, false);
}

static void put_dram_commands(const struct waves *waves, const struct module_waves *module)
{
    put_row(waves, module->dram.row_command, 0, ORANGE);
    put_row(waves, module->dram.column_command, 0, PLAIN);
}

/* Whether `wave` belongs to the element, such as a DRAM bank, that the followed transaction used. */
static bool is_followed_element(const struct module_waves *module, const struct declared_wave *wave)
{
    NW_EACH (other, &module->declared)
        if (other->is_element && other->shows_followed_txn && other->element == wave->element)
            return true;
    return false;
}

static bool is_first_visit(const struct followed_path *followed, size_t index)
{
    for (size_t earlier = 0; earlier < index; earlier++)
        if (followed->visits.at[earlier].module == followed->visits.at[index].module)
            return false;
    return true;
}

/* A step of one module is followed by that module's own signals. */
static void put_step(const struct waves *waves, const struct path_step *step)
{
    const struct followed_path *followed = waves->view->followed;
    uint64_t id = followed->visits.at[step->first_visit].module;
    const struct module_waves *module = &waves->modules.at[id];
    bool is_single = step->end_visit == step->first_visit + 1;
    put_labelled_row(waves, step->value, is_single ? module->path : trace_get_text(waves->view->trace, TABLE_CLASS, id),
                     "", 0, YELLOW);
    if (!is_single || !is_first_visit(followed, step->first_visit))
        return;
    put_dram_commands(waves, module);
    NW_EACH (wave, &module->declared)
        if (wave->is_element ? is_followed_element(module, wave) : wave->is_active)
            put_row(waves, wave->value, 0, PLAIN);
}

static void put_path_ports(const struct waves *waves)
{
    static const char name[] = "all traffic on its links";
    put_group(waves, name, sizeof(name), ROW_GROUP_BEGIN, false);
    NW_EACH (visit, &waves->view->followed->visits) {
        const struct vcd_signal *port = visit->link ? waves->links[visit->link - 1].txn : nullptr;
        if (port)
            put_labelled_row(waves, port, strchr(port->scope, '.') + 1, port->name, 0, PLAIN);
    }
    put_group(waves, name, sizeof(name), ROW_GROUP_END, false);
}

static void put_followed_path(const struct waves *waves)
{
    const struct followed_path *followed = waves->view->followed;
    char *name = nw_format("path of " TXN_FORMAT, waves->modules.at[followed->txn.module].path, followed->txn.id);
    put_group(waves, name, (int)strlen(name), ROW_GROUP_BEGIN, followed->is_requested);
    put_row(waves, waves->path.txn, 0, YELLOW);
    put_row(waves, waves->path.stage, 0, YELLOW);
    NW_EACH (step, &waves->path.steps)
        put_step(waves, step);
    put_group(waves, name, (int)strlen(name), ROW_GROUP_END, followed->is_requested);
    put_path_ports(waves);
    free(name);
}

static int compare_flag_names(const void *left, const void *right)
{
    const struct flag_wave *a = left, *b = right;
    return strverscmp(a->value->name, b->value->name);
}

static void put_flags(const struct waves *waves, const struct module_waves *module)
{
    if (module->flags.count)
        qsort(module->flags.at, module->flags.count, sizeof(*module->flags.at), compare_flag_names);
    NW_EACH (flag, &module->flags)
        put_row(waves, flag->value, 0, ORANGE);
}

/* The elements of an array that have scopes of their own, as DRAM banks do, are too many to list. */
static bool is_listed(const struct waves *waves, const struct declared_wave *wave)
{
    return wave->is_active && !strchr(trace_get_text(waves->view->trace, TABLE_SIGNAL, wave->signal), '.');
}

static int compare_declared_waves(const void *left, const void *right)
{
    const struct declared_wave *a = left, *b = right;
    uint64_t first = trace_get_signal_key(a->is_element + a->element, a->signal, 0),
             second = trace_get_signal_key(b->is_element + b->element, b->signal, 0);
    return (first > second) - (first < second);
}

static void put_module(const struct waves *waves, const struct module_waves *module)
{
    put_row(waves, module->pipe.instr, 0, PLAIN);
    put_row(waves, module->pipe.wait, 0, RED);
    if (module->pipe.queued || !waves->has_programs) {
        put_plot(waves, module->sender.outstanding, YELLOW, 1);
        put_row(waves, module->sender.address, 0, PLAIN);
    }
    put_flags(waves, module);
    NW_EACH (warp, &module->warps)
        put_row(waves, *warp, 0, PLAIN);
    put_plot(waves, module->server.serving, YELLOW, 1);
    put_row(waves, module->server.txn, 0, PLAIN);
    put_dram_commands(waves, module);
    NW_EACH (wave, &module->declared)
        if (is_listed(waves, wave))
            put_row(waves, wave->value, 0, PLAIN);
}

static bool is_memory(const struct module_waves *module)
{
    return module->server.serving || module->dram.row_command;
}

/* A module in the list, whose group is that of its parent. */
struct listed_module {
    const struct module_waves *waves;
    enum { GROUP_SYNCHRONIZER, GROUP_CORE, GROUP_MEMORY, GROUP_FABRIC } group_kind; /* in display order */
};

static int compare_cores(const struct module_waves *a, const struct module_waves *b)
{
    char *first = nw_format("%.*s", trace_get_core_length(a->path), a->path);
    char *second = nw_format("%.*s", trace_get_core_length(b->path), b->path);
    int order = strverscmp(first, second);
    free(first);
    free(second);
    return order;
}

/* Orders cores before memories, and within a core, pipes in the vendor's order before other modules. */
static int compare_display_order(const void *left, const void *right)
{
    const struct listed_module *first = left, *second = right;
    const struct module_waves *a = first->waves, *b = second->waves;
    int order = (int)first->group_kind - (int)second->group_kind;
    order = order ? order : compare_cores(a, b);
    order = order ? order : !a->pipe.queued - !b->pipe.queued;
    order = order ? order : !b->dram.row_command - !a->dram.row_command;
    order = order ? order : (int)a->pipe.rank - (int)b->pipe.rank;
    return order ? order : strverscmp(a->path, b->path);
}

/* In a run with programs, senders that are not pipes are auxiliary modules such as page walkers. */
static bool needs_group(const struct waves *waves, const struct module_waves *module)
{
    return module->pipe.queued || module->flags.count || module->warps.count || is_memory(module) ||
           (module->sender.command && !waves->has_programs);
}

static bool has_listed_signal(const struct waves *waves, const struct module_waves *module)
{
    NW_EACH (wave, &module->declared)
        if (is_listed(waves, wave))
            return true;
    return false;
}

typedef NW_VEC(struct listed_module) module_list;

/* Other modules that have signals join their siblings' group. The fabric has none, unless it was selected. */
static module_list list_modules(const struct waves *waves)
{
    module_list list = {};
    NW_EACH (module, &waves->modules)
        if (needs_group(waves, module))
            nw_push(&list, (struct listed_module){module, is_memory(module) ? GROUP_MEMORY : GROUP_CORE});
    size_t owner_count = list.count;
    NW_EACH (module, &waves->modules) {
        if (needs_group(waves, module) || !has_listed_signal(waves, module))
            continue;
        size_t sibling = 0;
        while (sibling < owner_count && !trace_is_same_core(waves->view->trace, (uint64_t)(module - waves->modules.at),
                                                            (uint64_t)(list.at[sibling].waves - waves->modules.at)))
            sibling++;
        if (sibling < owner_count)
            nw_push(&list, (struct listed_module){module, list.at[sibling].group_kind});
        else if (!module->receives_txns || waves->view->modules)
            nw_push(&list, (struct listed_module){module, module->receives_txns ? GROUP_FABRIC : GROUP_SYNCHRONIZER});
    }
    if (list.count)
        qsort(list.at, list.count, sizeof(*list.at), compare_display_order);
    return list;
}

/* `*core_count` counts the groups of cores so far. */
static bool should_expand_group(const struct waves *waves, const struct listed_module *first, size_t *core_count)
{
    const struct view *view = waves->view;
    uint64_t home = view->followed ? view->followed->forwarded.home - 1 : UINT64_MAX;
    if (view->followed && view->followed->is_requested)
        return false;
    if (first->group_kind == GROUP_MEMORY && view_has_module(view, home))
        return trace_is_same_core(view->trace, home, (uint64_t)(first->waves - waves->modules.at));
    return first->group_kind == GROUP_SYNCHRONIZER ||
           (*core_count)++ < (view->modules ? EXPANDED_SELECTED_CORES : EXPANDED_CORES);
}

static void put_modules(const struct waves *waves)
{
    module_list list = list_modules(waves);
    for (size_t next = 0, core_count = 0; next < list.count;) {
        bool is_expanded = should_expand_group(waves, &list.at[next], &core_count);
        const struct module_waves *first = list.at[next].waves;
        put_group(waves, first->path, trace_get_core_length(first->path), ROW_GROUP_BEGIN, is_expanded);
        while (next < list.count && !compare_cores(first, list.at[next].waves))
            put_module(waves, list.at[next++].waves);
        put_group(waves, first->path, trace_get_core_length(first->path), ROW_GROUP_END, is_expanded);
    }
    free(list.at);
}

/* Without a marker GTKWave shows no values, so plots have no scale, and a wait that blocked at the very end is
 * hidden. */
static void put_zoom(const struct waves *waves)
{
    const struct followed_path *followed = waves->view->followed;
    struct trace_span span = waves->view->window;
    nw_time marker = waves->has_unfinished ? span.latest : span.earliest + (span.latest - span.earliest) / 2;
    if (followed && followed->is_requested) {
        nw_time start = followed->txn.entered[0], end = followed->txn.ended,
                margin = (end - start) / FOLLOW_MARGIN_DIVISOR;
        span = (struct trace_span){nw_max(span.earliest, start - nw_min(start, margin)),
                                   nw_min(span.latest, end + margin)};
        marker = nw_min(nw_max(followed->txn.entered[TRACE_SERVING_STAGE], span.earliest), span.latest);
    }
    double frame = (double)(span.latest - span.earliest + 1) * PIXELS_PER_FRAME / WAVE_PIXELS;
    fprintf(waves->view->save_file, "[timestart] %" PRIu64 "\n[size] 1560 920\n*%f %" PRIu64 "\n", span.earliest,
            -log2(fmax(frame, 1)), marker);
}

void waves_write_save_file(const struct waves *waves)
{
    const struct view *view = waves->view;
    NW_EACH (module, &waves->modules)
        if (module->declared.count)
            qsort(module->declared.at, module->declared.count, sizeof(*module->declared.at), compare_declared_waves);
    if (!strpbrk(view->dump_path, "\"\n")) /* the format has no escapes */
        fprintf(view->save_file, "[dumpfile] \"%s\"\n", view->dump_path);
    put_zoom(waves);
    fputs("[treeopen] chip.\n[sst_width] 180\n[signals_width] 480\n[sst_expanded] 1\n", view->save_file);
    bool is_path_first = view->followed && view->followed->is_requested;
    if (is_path_first)
        put_followed_path(waves);
    put_chip(waves);
    if (view->followed && !is_path_first && view->followed->visits.count > 1)
        put_followed_path(waves);
    put_modules(waves);
}
