/* Derives signals from records in two passes: the first only creates the signals. */
#include "traces/export/waves.h"

#include <stdlib.h>
#include <string.h>

/* Picoseconds for which a DRAM command is displayed; its real duration is too short to read. */
constexpr int DRAM_DISPLAY_TIME = 10000;
constexpr int RATE_PERIOD = TRACE_LOOKBACK_TIME; /* picoseconds over which bandwidth is averaged */
constexpr int MBPS_PER_BYTE = 1000000 / RATE_PERIOD;

static void create_counters(struct waves *waves, struct sender_waves *sender, const char *path)
{
    const struct sender_waves totals = waves->total;
    sender->outstanding = vcd_create_signal(waves->vcd, path, "", "outstanding", VCD_COUNT);
    sender->outstanding->total = totals.outstanding;
    for (enum trace_direction direction = 0; direction < TRACE_DIRECTIONS; direction++) {
        const char *name = direction == DIRECTION_READ ? "read_GBps" : "write_GBps";
        sender->rates[direction] = vcd_create_signal(waves->vcd, path, "", name, VCD_RATE);
        sender->rates[direction]->total = totals.rates[direction];
    }
    for (size_t stage = 0; stage < TRACE_STAGES; stage++) {
        char *name = nw_format("in_%s", trace_get_text(waves->view->trace, TABLE_STAGE, stage));
        sender->stages[stage] = vcd_create_signal(waves->vcd, path, "", name, VCD_COUNT);
        sender->stages[stage]->total = totals.stages[stage];
        free(name);
    }
}

static void add_sent_txn(struct waves *waves, const struct trace_txn *txn)
{
    struct vcd *vcd = waves->vcd;
    struct module_waves *module = &waves->modules.at[txn->module];
    struct sender_waves *sender = &module->sender;
    if (!sender->command) {
        sender->command = vcd_create_signal(vcd, module->path, "", "command", VCD_TEXT);
        sender->id = vcd_create_signal(vcd, module->path, "", "id", VCD_NUMBER);
        sender->address = vcd_create_signal(vcd, module->path, "", "address", VCD_ADDRESS);
        create_counters(waves, sender, module->path);
        waves->has_txns = true;
    }

    const struct trace *trace = waves->view->trace;
    nw_time start = txn->entered[0], end = txn->ended;
    vcd_set_text(vcd, sender->command, start, end, "%s %" PRIu64 "B %s", trace_get_text(trace, TABLE_MEM_OP, txn->op),
                 txn->bytes, trace_get_text(trace, TABLE_OUTCOME, txn->outcome));
    vcd_set_number(vcd, sender->id, start, end, (uint32_t)txn->id);
    vcd_set_number(vcd, sender->address, start, end, txn->address);
    vcd_add_amount(vcd, sender->outstanding, start, end, 1);
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        vcd_add_amount(vcd, sender->stages[stage], txn->entered[stage], trace_get_stage_end(txn, stage), 1);
    for (enum trace_direction direction = 0; direction < TRACE_DIRECTIONS; direction++)
        if (trace_has_payload(trace, txn, direction))
            vcd_add_amount(vcd, sender->rates[direction], end, end + RATE_PERIOD,
                           (int32_t)(txn->bytes * MBPS_PER_BYTE));
}

static void add_served_txn(struct waves *waves, const struct trace_txn *txn)
{
    struct vcd *vcd = waves->vcd;
    struct module_waves *module = &waves->modules.at[txn->home - 1];
    struct server_waves *server = &module->server;
    if (!server->serving) {
        server->serving = vcd_create_signal(vcd, module->path, "", "serving", VCD_COUNT);
        server->txn = vcd_create_signal(vcd, module->path, "", "txn", VCD_LIST);
    }
    nw_time start = txn->entered[TRACE_SERVING_STAGE], end = trace_get_stage_end(txn, TRACE_SERVING_STAGE);
    vcd_add_amount(vcd, server->serving, start, end, 1);
    vcd_set_text(vcd, server->txn, start, end, TXN_FORMAT " %s", waves->modules.at[txn->module].path, txn->id,
                 trace_get_text(waves->view->trace, TABLE_OUTCOME, txn->outcome));
}

static void visit_txn(void *context, const void *row)
{
    struct waves *waves = context;
    const struct trace_txn *txn = row;
    vcd_advance_time(waves->vcd, txn->entered[0]);
    if (view_has_module(waves->view, txn->module))
        add_sent_txn(waves, txn);
    if (view_has_module(waves->view, txn->home - 1))
        add_served_txn(waves, txn);
}

static void add_work_instr(struct waves *waves, struct module_waves *module, const struct trace_instr *instr,
                           nw_time end)
{
    struct vcd *vcd = waves->vcd;
    const struct trace *trace = waves->view->trace;
    struct pipe_waves *pipe = &module->pipe;
    if (!pipe->busy) {
        pipe->busy = vcd_create_signal(vcd, module->path, "", "busy", VCD_BIT);
        pipe->instr = vcd_create_signal(vcd, module->path, "", "instr", VCD_TEXT);
        pipe->line = vcd_create_signal(vcd, module->path, "", "line", VCD_NUMBER);
    }
    /* The address, in the outer memory if there are two, distinguishes the iterations of a loop. */
    struct trace_operand from = instr->from[0], to = instr->to;
    struct trace_operand operand = !to.space || (from.space && from.space < to.space) ? from : to;
    char address[32] = "";
    if (operand.space)
        snprintf(address, sizeof(address), " @0x%" PRIx64, operand.address);
    vcd_add_amount(vcd, pipe->busy, instr->started, end, 1);
    vcd_set_text(vcd, pipe->instr, instr->started, end, "%s%s  %s", view_format_instr(trace, instr).text, address,
                 view_format_site(trace, instr->site).text);
    vcd_set_number(vcd, pipe->line, instr->started, end, (uint64_t)trace_get_location(trace, instr->site).line);
}

static void add_wait_instr(struct waves *waves, struct module_waves *module, const struct trace_instr *instr,
                           nw_time end)
{
    struct vcd *vcd = waves->vcd;
    const struct trace *trace = waves->view->trace;
    struct pipe_waves *pipe = &module->pipe;
    if (!pipe->waiting) {
        pipe->waiting = vcd_create_signal(vcd, module->path, "", "waiting", VCD_BIT);
        pipe->wait = vcd_create_signal(vcd, module->path, "", "wait", VCD_TEXT);
    }
    struct view_text cause =
        instr->role == ROLE_WAIT ? view_format_flag(trace, instr->flag) : view_format_instr(trace, instr);
    vcd_add_amount(vcd, pipe->waiting, instr->started, end, 1);
    vcd_set_text(vcd, pipe->wait, instr->started, end, "%s  %s", cause.text, view_format_site(trace, instr->site).text);
}

static void visit_instr(void *context, const void *row)
{
    struct waves *waves = context;
    const struct trace_instr *instr = row;
    struct module_waves *module = &waves->modules.at[instr->module];
    if (!module->pipe.queued) {
        module->pipe.queued = vcd_create_signal(waves->vcd, module->path, "", "queued", VCD_COUNT);
        module->pipe.rank = view_get_profiler_track(waves->view->trace, instr->pipe).rank;
        waves->has_programs = true;
    }
    waves->has_unfinished |= instr->unfinished;
    nw_time end = instr->unfinished ? NW_NEVER : instr->ended;
    vcd_advance_time(waves->vcd, instr->issued);
    vcd_add_amount(waves->vcd, module->pipe.queued, instr->issued, instr->started, 1);
    if (instr->role == ROLE_WORK)
        add_work_instr(waves, module, instr, end);
    else if (instr->role != ROLE_SET)
        add_wait_instr(waves, module, instr, end);
}

static struct vcd_signal *get_flag_signal(struct waves *waves, struct module_waves *module, struct trace_flag_name name)
{
    NW_EACH (flag, &module->flags)
        if (!memcmp(&flag->name, &name, sizeof(name)))
            return flag->value;
    const struct trace *trace = waves->view->trace;
    enum vcd_type type = trace_get_name(trace, TABLE_FLAG_KIND, name.kind).value > 1 ? VCD_COUNTER : VCD_BIT;
    struct vcd_signal *value =
        vcd_create_signal(waves->vcd, module->path, "", view_format_flag(trace, name).text, type);
    nw_push(&module->flags, (struct flag_wave){name, value});
    return value;
}

/* A flag that is consumed in the cycle of its set lasts one picosecond, so that it is visible. */
static void visit_flag(void *context, const void *row)
{
    struct waves *waves = context;
    const struct trace_flag *record = row;
    struct vcd_signal *signal = get_flag_signal(waves, &waves->modules.at[record->module], record->flag);
    vcd_advance_time(waves->vcd, record->start);
    vcd_set_number(waves->vcd, signal, record->start,
                   record->unfinished ? NW_NEVER : nw_max(record->end, record->start + 1), record->value);
}

static void visit_warp(void *context, const void *row)
{
    struct waves *waves = context;
    const struct trace *trace = waves->view->trace;
    const struct trace_warp *warp = row;
    struct module_waves *module = &waves->modules.at[warp->module];
    if (warp->warp >= TRACE_MAX_WARPS)
        return;
    while (module->warps.count <= warp->warp)
        nw_push(&module->warps, nullptr);
    struct vcd_signal **signal = &module->warps.at[warp->warp];
    if (!*signal) {
        char *name = nw_format("warp%" PRIu64, warp->warp);
        *signal = vcd_create_signal(waves->vcd, module->path, "", name, VCD_TEXT);
        free(name);
    }
    vcd_advance_time(waves->vcd, warp->start);
    vcd_set_text(waves->vcd, *signal, warp->start, warp->end, "%s  %s",
                 trace_get_text(trace, TABLE_WARP_STATE, warp->state), view_format_site(trace, warp->site).text);
}

static void visit_dram_command(void *context, const void *row)
{
    struct waves *waves = context;
    struct vcd *vcd = waves->vcd;
    const struct trace_dram *sent = row;
    struct module_waves *module = &waves->modules.at[sent->module];
    if (!module->dram.row_command) {
        module->dram.row_command = vcd_create_signal(vcd, module->path, "", "row_command", VCD_TEXT);
        module->dram.column_command = vcd_create_signal(vcd, module->path, "", "column_command", VCD_TEXT);
    }
    struct trace_name command = trace_get_name(waves->view->trace, TABLE_DRAM_COMMAND, sent->command);
    vcd_advance_time(vcd, sent->time);
    bool is_column_command = command.value & FIELD_COLUMN;
    struct vcd_signal *signal = is_column_command ? module->dram.column_command : module->dram.row_command;
    nw_time start = sent->time, end = start + DRAM_DISPLAY_TIME;
    if (command.value & (FIELD_COLUMN | FIELD_ROW))
        vcd_set_text(vcd, signal, start, end, "%s b%" PRIu64 " %c%" PRIu64, command.text, sent->bank,
                     is_column_command ? 'c' : 'r', is_column_command ? sent->column : sent->row);
    else if (command.value & FIELD_BANK)
        vcd_set_text(vcd, signal, start, end, "%s b%" PRIu64, command.text, sent->bank);
    else
        vcd_set_text(vcd, signal, start, end, "%s", command.text);
}

static void visit_hop(void *context, const void *row)
{
    struct waves *waves = context;
    struct vcd *vcd = waves->vcd;
    const struct trace *trace = waves->view->trace;
    const struct trace_hop *hop = row;
    struct link_waves *link = &waves->links[hop->link];
    struct trace_name input = trace_get_name(trace, TABLE_INPUT, hop->link);
    if (!link->depth) {
        link->depth = vcd_create_signal(vcd, waves->modules.at[input.value].path, input.text, "depth", VCD_COUNT);
        struct trace_name output = trace_get_name(trace, TABLE_OUTPUT, hop->link);
        if (view_has_module(waves->view, output.value))
            waves_create_module_signals(waves, output.value, output.text);
    }
    if (!link->txn && hop->sender)
        link->txn = vcd_create_signal(vcd, waves->modules.at[input.value].path, input.text, "txn", VCD_LIST);

    waves->modules.at[input.value].receives_txns |= hop->sender != 0;

    nw_time end = hop->undelivered ? NW_NEVER : hop->taken;
    vcd_advance_time(vcd, hop->sent);
    vcd_add_amount(vcd, link->depth, hop->sent, end, 1);
    if (!hop->sender || !waves->is_second_pass)
        return;
    vcd_set_text(vcd, link->txn, hop->sent, end, TXN_FORMAT, trace_get_text(trace, TABLE_MODULE, hop->sender - 1),
                 hop->id);
}

static void derive_signals(struct waves *waves)
{
    struct trace_span window = waves->view->window;
    struct trace_scan scan = {
        .kinds[TRACE_TXN] = {visit_txn, trace_extend_window(window, TRACE_TXN)},
        .kinds[TRACE_INSTR] = {visit_instr, window},
        .kinds[TRACE_FLAG] = {visit_flag, window},
        .kinds[TRACE_WARP] = {visit_warp, window},
        .kinds[TRACE_DRAM] = {visit_dram_command, trace_extend_window(window, TRACE_DRAM)},
        .kinds[TRACE_HOP] = {visit_hop, window},
        .kinds[TRACE_SIGNAL] = {waves_visit_signal, window},
        .modules = waves->view->modules,
        .any_order = !waves->is_second_pass,
        .context = waves,
    };
    trace_scan_records(waves->view->trace, &scan);
}

void view_write_waves(const struct view *view)
{
    const struct trace *trace = view->trace;
    size_t count = trace->tables[TABLE_MODULE].count;
    struct waves waves = {
        .view = view,
        .vcd = vcd_create(view->window),
        .modules = {nw_alloc(count + 1, sizeof(struct module_waves)), count},
        .links = nw_alloc(trace->tables[TABLE_INPUT].count + 1, sizeof(struct link_waves)),
    };
    for (size_t i = 0; i < count; i++)
        waves.modules.at[i].path = trace_get_text(trace, TABLE_MODULE, i);
    create_counters(&waves, &waves.total, "");

    derive_signals(&waves);
    if (view->followed)
        waves_create_path_signals(&waves);
    vcd_begin(waves.vcd, view->out,
              trace->truncated || trace->corrupt_bytes ? "Part of the trace is missing." : nullptr);
    waves.is_second_pass = true;
    if (view->followed)
        waves_draw_path(&waves);
    derive_signals(&waves);
    if (view->save_file)
        waves_write_save_file(&waves);
    vcd_end(waves.vcd);
    NW_EACH (module, &waves.modules) {
        free(module->flags.at);
        free(module->warps.at);
        free(module->declared.at);
    }
    free(waves.modules.at);
    free(waves.links);
    free(waves.declared_numbers);
    free(waves.path.steps.at);
}
