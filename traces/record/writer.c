/* Copies probe events into rows. The spool does all other work, on its own thread. */
#include "traces/record/writer.h"

#include <stdlib.h>
#include <string.h>

#include "model/engine/netlist.h"
#include "model/protocol/dram.h"
#include "model/protocol/lanes.h"
#include "model/protocol/launch.h"
#include "model/protocol/load.h"
#include "model/protocol/sync.h"
#include "traces/format/reader.h"
#include "traces/record/hops.h"
#include "traces/record/signal_log.h"
#include "traces/record/spool.h"

static_assert(STAGE_COUNT == TRACE_STAGES && STAGE_MEM == TRACE_SERVING_STAGE && NW_SITE_LINE_BITS == TRACE_LINE_BITS &&
                  SPACE_GM == TRACE_GM && (unsigned)LAUNCH_ENDED == STEP_TASK_ENDED,
              "the trace format fixes these");

constexpr int MAX_BUFFER_NAME_LENGTH = 100;

typedef NW_VEC(struct trace_flag) flag_record_list;

struct trace_writer {
    struct nw_sim *sim;
    struct spool *spool;
    struct batch *batch;
    uint64_t full_slot; /* the wheel's slot in which the batch became full, or NW_NO_SLOT */
    size_t written_file_count;
    nw_time cutoff_time;           /* set on close: the end time of unfinished records */
    flag_record_list *open_flags;  /* by module: the records of nonzero flags, which have no end time yet */
    struct hops *hops;             /* null without `detail` */
    struct signal_log *signal_log; /* likewise */
};

static void add_name(struct trace_writer *writer, enum trace_table table, const char *text, uint64_t value)
{
    batch_add_name(writer->batch, table, text, value);
}

static void add_names(struct trace_writer *writer, enum trace_table table, const char *const *names)
{
    for (; *names; names++)
        add_name(writer, table, *names, 0);
}

static uint64_t get_dram_fields(enum dram_command command)
{
    if (command >= DRAM_RD && command <= DRAM_WRA)
        return FIELD_BANK | FIELD_COLUMN;
    if (command == DRAM_ACT)
        return FIELD_BANK | FIELD_ROW;
    return command == DRAM_PRE || command == DRAM_REF_BANK ? FIELD_BANK : 0;
}

static void add_code_names(struct trace_writer *writer)
{
    add_names(writer, TABLE_OPCODE, opcode_names);
    add_names(writer, TABLE_PIPE, pipe_names);
    add_names(writer, TABLE_SPACE, space_names);
    add_names(writer, TABLE_OUTCOME, mem_outcome_names);
    add_names(writer, TABLE_MEM_FLAG, mem_flag_names);
    add_names(writer, TABLE_STAGE, mem_stage_names);
    add_names(writer, TABLE_WARP_STATE, warp_state_names);
    for (enum mem_op op = 0; mem_op_names[op]; op++)
        add_name(writer, TABLE_MEM_OP, mem_op_names[op],
                 mem_has_response_data(op) << DIRECTION_READ | mem_has_request_data(op) << DIRECTION_WRITE);
    for (enum flag_kind kind = 0; flag_kind_names[kind]; kind++)
        add_name(writer, TABLE_FLAG_KIND, flag_kind_names[kind],
                 kind == FLAG_CROSS_CORE || kind == FLAG_INTRA_BLOCK || kind >= FLAG_CLUSTER
                     ? nw_find_highest_bit(MAX_FLAG_COUNTER) + 1
                     : 1);
    for (size_t code = 0; code < HINT_CODE_COUNT; code++)
        add_name(writer, TABLE_HINT, mem_hint_names[code] ? mem_hint_names[code] : "", 0);
    for (enum dram_command command = 0; command < DRAM_COMMAND_COUNT; command++)
        add_name(writer, TABLE_DRAM_COMMAND, dram_command_names[command], get_dram_fields(command));
}

static void add_core_kind(struct trace_writer *writer, const struct nw_module *scalar)
{
    NW_EACH_DECLARED (param, scalar->class->params) {
        if (strcmp(param->name, "kind") != 0 || param->kind != NW_CHOICE)
            continue;
        const char *kind = param->choices[nw_get_param(scalar, "kind")];
        if (!trace_is_substring_equal(trace_parse_core_kind(scalar->path), kind))
            add_name(writer, TABLE_CORE_KIND, kind, scalar->id);
    }
}

static void add_param(struct trace_writer *writer, const char *class, const char *param)
{
    NW_EACH (module, &writer->sim->modules) {
        if (!strcmp((*module)->class->name, class)) {
            char *name = nw_format("%s.%s", class, param);
            add_name(writer, TABLE_PARAM, name, nw_get_param(*module, param));
            free(name);
            return;
        }
    }
}

static void add_netlist_names(struct trace_writer *writer, bool links)
{
    const struct nw_sim *sim = writer->sim;
    NW_EACH (clock, &sim->clocks)
        add_name(writer, TABLE_CLOCK, clock->name, clock->hz);
    NW_EACH (module, &sim->modules) {
        add_name(writer, TABLE_MODULE, (*module)->path, (uint64_t)((*module)->clock - sim->clocks.at));
        add_name(writer, TABLE_CLASS, (*module)->class->name,
                 nw_has_param(*module, "in_order") && nw_get_param(*module, "in_order"));
        if (!strcmp((*module)->class->name, "scalar"))
            add_core_kind(writer, *module);
    }
    for (size_t link = 0; links && link < sim->links.count; link++) {
        const struct nw_link_ends *ends = &sim->links.at[link]->ends;
        add_name(writer, TABLE_OUTPUT, ends->sender_port, ends->sender->id);
        add_name(writer, TABLE_INPUT, ends->receiver_port, ends->receiver->id);
    }
}

static void add_new_file_names(struct trace_writer *writer)
{
    while (writer->written_file_count < writer->sim->files.count)
        add_name(writer, TABLE_FILE, writer->sim->files.at[writer->written_file_count++], 0);
}

void trace_writer_add_buffer(struct trace_writer *writer, struct trace_buffer buffer)
{
    char name[MAX_BUFFER_NAME_LENGTH + 1];
    snprintf(name, sizeof(name), "%s", buffer.name);
    add_name(writer, TABLE_BUFFER, name, buffer.base);
    add_name(writer, TABLE_EXTENT, space_names[buffer.space], buffer.bytes);
}

static void start_next_batch(struct trace_writer *writer)
{
    add_new_file_names(writer);
    writer->batch = spool_acquire_batch(writer->spool);
    writer->full_slot = NW_NO_SLOT;
}

/* A batch counts as full at half its capacity, and then takes the rest of the slot's records, so that
 * the file does not depend on the order in which modules step. */
static inline void *add_row(struct trace_writer *writer, enum trace_kind kind)
{
    uint64_t slot = writer->sim->wheel.next;
    if (nw_unlikely(slot > writer->full_slot || writer->batch->counts[kind] == TRACE_MAX_RECORDS))
        start_next_batch(writer);
    size_t row = writer->batch->counts[kind]++;
    if (nw_unlikely(row == TRACE_MAX_RECORDS / 2))
        writer->full_slot = slot;
    return writer->batch->rows[kind] + row * trace_get_shape(kind).word_count;
}

static void record_txn(void *writer, const struct nw_module *source, const void *event)
{
    const struct mem_txn *txn = event;
    struct trace_txn *row = add_row(writer, TRACE_TXN);
    row->module = source->id;
    row->id = txn->id;
    row->site = nw_site_get_line(source->sim, txn->site);
    row->address = txn->address;
    row->bytes = txn->bytes;
    row->op = txn->op;
    row->hint = txn->hint;
    row->outcome = txn->outcome;
    row->flags = txn->flags;
    row->home = txn->responder;
    row->cause = (struct trace_ref){txn->requester ? txn->requester - 1 : source->id, txn->instr};
    memcpy(row->entered, txn->entered, sizeof(row->entered));
    row->ended = txn->ended;
}

static struct trace_flag_name convert_flag_name(struct flag_name flag)
{
    if (flag.kind == FLAG_PIPE)
        return (struct trace_flag_name){flag.kind, 1 + flag.from, 1 + flag.to, flag.id};
    return (struct trace_flag_name){.kind = flag.kind, .id = flag.id};
}

static struct trace_operand convert_operand(const struct operand *operand)
{
    if (!operand->bursts)
        return (struct trace_operand){};
    return (struct trace_operand){1 + operand->space, operand->address,
                                  (operand->bursts - 1) * operand->stride + operand->bytes};
}

static void fill_operands(struct trace_instr *row, const struct instr *instr)
{
    if (instr_is_set(instr) || instr_is_wait(instr)) {
        row->role = instr_is_set(instr) ? ROLE_SET : ROLE_WAIT;
        row->flag = convert_flag_name(instr->sync.flag);
        row->mode = instr->op == OP_SET_CROSS_CORE ? 1 + instr->sync.mode : 0;
    } else if (instr_is_barrier(instr)) {
        row->role = ROLE_BARRIER;
    }
    row->to = convert_operand(&instr->to);
    for (size_t i = 0; i < NW_LENGTH(row->from); i++)
        row->from[i] = convert_operand(&instr->from[i]);
    const struct operand *operand =
        instr->from[0].bursts && instr->from[0].space == SPACE_GM ? instr->from : &instr->to;
    if ((instr->op == OP_COPY || instr->op == OP_PREFETCH) && operand->space == SPACE_GM) {
        row->burst_count = operand->bursts;
        row->burst_bytes = operand->bytes;
    }
}

static void fill_thread_costs(const struct nw_sim *sim, struct trace_instr *row, const struct thread_costs *costs)
{
    row->memory_cycles = costs->memory_cycles;
    row->lines = costs->lines;
    row->extra_commands = costs->extra_lines;
    row->conflict_site = nw_site_get_line(sim, costs->conflict_site);
    row->scatter_site = nw_site_get_line(sim, costs->scatter_site);
}

static void record_instr(void *context, const struct nw_module *source, const void *event)
{
    struct trace_writer *writer = context;
    const struct instr *instr = event;
    struct trace_instr *row = add_row(writer, TRACE_INSTR);
    *row = (struct trace_instr){
        .module = source->id,
        .number = instr->number,
        .op = instr_get_call_opcode(instr),
        .pipe = instr->pipe,
        .site = nw_site_get_line(source->sim, instr->site),
        .bytes = instr_count_bytes(instr),
        .opaque = instr_is_opaque(instr),
        .conflict_cycles = instr_count_conflict_cycles(instr),
        .extra_commands = instr->op == OP_COPY ? instr->copy.extra_commands : 0,
        .fetch_cycles = instr_is_vector(instr) ? instr->vector.fetch_cycles : 0,
        .unit_flag_stall_cycles = instr->op == OP_MMAD ? instr->mmad.stall_cycles : 0,
        .issued = instr->issued,
        .started = instr->started,
        .ended = instr->ended,
    };
    if (nw_unlikely(instr->ended == NW_NEVER)) {
        row->unfinished = true;
        row->ended = nw_max(row->started, writer->cutoff_time);
    }
    fill_operands(row, instr);
    if (instr_needs_simt(instr))
        fill_thread_costs(source->sim, row, &instr->costs);
}

static void end_flag(struct trace_writer *writer, const struct trace_flag *flag, nw_time time, bool unfinished)
{
    struct trace_flag *row = add_row(writer, TRACE_FLAG);
    *row = *flag;
    row->end = nw_max(flag->start, time);
    row->unfinished = unfinished;
}

/* A record holds a value and its whole interval, so that a time window needs no earlier block. */
static void record_flag_change(void *context, const struct nw_module *source, const void *event)
{
    struct trace_writer *writer = context;
    const struct flag_event *change = event;
    struct trace_flag_name name = convert_flag_name(change->flag);
    flag_record_list *open_flags = &writer->open_flags[source->id];
    NW_EACH (flag, open_flags) {
        if (!memcmp(&flag->flag, &name, sizeof(name))) {
            end_flag(writer, flag, change->time, false);
            *flag = open_flags->at[--open_flags->count];
            break;
        }
    }
    if (change->value)
        nw_push(open_flags, (struct trace_flag){.module = source->id,
                                                .flag = name,
                                                .value = change->value,
                                                .site = nw_site_get_line(source->sim, change->site),
                                                .start = change->time});
}

static void record_handover(void *writer, const struct nw_module *source, const void *event)
{
    const struct handover_event *handover = event;
    struct sync_origin set = handover->set, consumer = handover->consumer;
    struct trace_handover *row = add_row(writer, TRACE_HANDOVER);
    *row = (struct trace_handover){
        source->id,    {set.module, set.number}, {consumer.module, consumer.number}, handover->collected, set.sent,
        handover->time};
}

static void record_launch(void *writer, const struct nw_module *source, const void *event)
{
    const struct launch_event *launch = event;
    struct trace_launch *row = add_row(writer, TRACE_LAUNCH);
    *row = (struct trace_launch){source->id,
                                 launch->phase,
                                 launch->task,
                                 nw_site_get_line(source->sim, launch->site),
                                 launch->scalar ? 1 + launch->scalar->id : 0,
                                 launch->time};
}

static uint64_t find_max_amount(const struct nw_module *module, struct load load)
{
    bool is_link = load.kind == LOAD_CREDITS;
    if (is_link || load.kind == LOAD_BUFFER || load.kind == LOAD_OUTSTANDING)
        NW_EACH_DECLARED (param, is_link ? nw_wire_params : module->class->params)
            if (!strcmp(param->name, is_link ? "depth" : load.part))
                return param->max;
    return 0;
}

static void add_load_names(void *writer, const struct nw_module *module, struct load load, nw_cycle queued)
{
    add_name(writer, TABLE_LOAD, load.part ? load.part : "", module->id);
    add_name(writer, TABLE_LOAD_AMOUNT, load_kind_names[load.kind], load.amount);
    add_name(writer, TABLE_LOAD_TIME, "", nw_time_of(module, load.cycles));
    add_name(writer, TABLE_LOAD_QUEUE, "", nw_time_of(module, queued));
    add_name(writer, TABLE_LOAD_LIMIT, "", find_max_amount(module, load));
}

static void add_link_loads(struct trace_writer *writer)
{
    NW_EACH (entry, &writer->sim->links) {
        const struct nw_link *link = *entry;
        if (link->head_count)
            add_load_names(writer, link->ends.sender,
                           (struct load){LOAD_CREDITS, link->ends.sender_port, link->depth,
                                         link->head_count * link->round_trip / link->depth},
                           0);
    }
}

static void record_warp(void *writer, const struct nw_module *source, const void *event)
{
    const struct warp_event *interval = event;
    struct trace_warp *row = add_row(writer, TRACE_WARP);
    *row = (struct trace_warp){source->id,           interval->warp,
                               interval->state,      nw_site_get_line(source->sim, interval->site),
                               interval->start_time, interval->end_time};
}

static void record_dram_command(void *writer, const struct nw_module *source, const void *event)
{
    const struct dram_command_event *sent = event;
    struct trace_dram *row = add_row(writer, TRACE_DRAM);
    *row = (struct trace_dram){source->id, sent->command, sent->bank,
                               sent->row,  sent->column,  nw_time_of(source, sent->cycle)};
}

static bool end_hop(struct trace_writer *writer, uint32_t link, nw_time time, bool undelivered)
{
    const struct trace_hop *hop = hops_pop_oldest(writer->hops, link);
    if (!hop)
        return false;
    struct trace_hop *row = add_row(writer, TRACE_HOP);
    *row = *hop;
    row->taken = time;
    row->undelivered = undelivered;
    return true;
}

static void record_link_event(void *context, const struct nw_module *, const void *event)
{
    struct trace_writer *writer = context;
    const struct nw_link_event *change = event;
    if (change->taken)
        end_hop(writer, change->ends->id, change->time, false);
    else
        hops_record_send(writer->hops, change);
}

static void record_fetch(void *writer, const struct nw_module *source, const void *event)
{
    hops_record_fetch(((struct trace_writer *)writer)->hops, source, event);
}

static void record_signal(void *context, const struct nw_module *source, const void *event)
{
    struct trace_writer *writer = context;
    struct trace_signal row;
    if (signal_log_add_event(writer->signal_log, source, event, &row))
        *(struct trace_signal *)add_row(writer, TRACE_SIGNAL) = row;
}

static void begin_detail(struct trace_writer *writer, const char *scope)
{
    struct nw_sim *sim = writer->sim;
    writer->hops = hops_create(sim);
    writer->signal_log = signal_log_create(sim, writer->hops, writer->batch);
    nw_add_listener(sim, &dram_command_topic, record_dram_command, writer);
    nw_add_listener(sim, &nw_link_topic, record_link_event, writer);
    nw_add_listener(sim, &fetch_topic, record_fetch, writer);
    nw_add_listener(sim, &nw_signal_topic, record_signal, writer);
    NW_EACH (module, &sim->modules)
        (*module)->is_recorded = !scope || trace_is_in_scope(scope, (*module)->path);
}

static void end_detail(struct trace_writer *writer)
{
    for (uint32_t link = 0; link < writer->sim->links.count; link++)
        while (end_hop(writer, link, writer->cutoff_time, true))
            ;
    for (struct trace_signal row; signal_log_pop_unfinished(writer->signal_log, writer->cutoff_time, &row);)
        *(struct trace_signal *)add_row(writer, TRACE_SIGNAL) = row;
    signal_log_free(writer->signal_log);
    hops_free(writer->hops);
}

struct trace_writer *trace_writer_open(struct nw_sim *sim, struct nw_loop *loop, const struct nw_output *output,
                                       const struct trace_options *options, struct nw_error *error)
{
    const struct trace_limits *limits = &options->limits;
    struct spool *spool = spool_open(output, sim, loop, limits, error);
    if (!spool)
        return nullptr;
    struct trace_writer *writer = nw_alloc(1, sizeof(*writer));
    *writer = (struct trace_writer){.sim = sim, .spool = spool, .batch = spool_acquire_batch(spool)};
    writer->open_flags = nw_alloc(sim->modules.count + 1, sizeof(*writer->open_flags));
    add_name(writer, TABLE_METADATA, options->metadata, 0);
    if (trace_is_limited(*limits)) {
        add_name(writer, TABLE_LIMIT, limits->scope ? limits->scope : "", limits->from);
        add_name(writer, TABLE_LIMIT, "", limits->to);
    }
    add_netlist_names(writer, options->detail);
    add_param(writer, "l2", "size");
    add_param(writer, "mte", "window");
    add_param(writer, "matrix", "i8_rate");
    add_code_names(writer);
    if (options->detail)
        begin_detail(writer, limits->scope);
    start_next_batch(writer);

    nw_add_listener(sim, &txn_topic, record_txn, writer);
    nw_add_listener(sim, &instr_topic, record_instr, writer);
    nw_add_listener(sim, &flag_topic, record_flag_change, writer);
    nw_add_listener(sim, &handover_topic, record_handover, writer);
    nw_add_listener(sim, &launch_topic, record_launch, writer);
    nw_add_listener(sim, &warp_topic, record_warp, writer);
    return writer;
}

bool trace_writer_close(struct trace_writer *writer, nw_time end, struct nw_error *error)
{
    writer->cutoff_time = end == writer->sim->time_limit ? end : nw_max(end, nw_now(writer->sim) + NW_SLOT_PS - 1);
    nw_sim_flush_probes(writer->sim);
    nw_remove_listeners(writer->sim, writer);
    for (flag_record_list *open_flags = writer->open_flags;
         open_flags < writer->open_flags + writer->sim->modules.count; open_flags++) {
        NW_EACH (flag, open_flags)
            end_flag(writer, flag, writer->cutoff_time, true);
        free(open_flags->at);
    }
    free(writer->open_flags);
    if (writer->hops)
        end_detail(writer);
    NW_EACH (module, &writer->sim->modules)
        if ((*module)->class->gauge)
            (*module)->class->gauge(*module, &(struct load_sink){add_load_names, writer});
    add_link_loads(writer);
    add_new_file_names(writer);
    bool written = spool_close(writer->spool, end, error);
    free(writer);
    return written;
}
