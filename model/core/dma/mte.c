/* A memory transfer engine: a DMA pipe with a table of routes between GM and scratchpads.
 *
 * It starts instructions in order, so a blocked head stalls the queue. The next copy may start once
 * the current one is sent. Prefetches run concurrently, in the cycles that copies do not use. Addresses are
 * not checked for conflicts. */
#include "model/core/classes.h"
#include "model/core/dma/mte_state.h"
#include "model/engine/sim.h"
#include "model/protocol/load.h"

/* No response wakes the engine for a loosely timed command, so it reports a unit flag's progress at this interval. */
constexpr nw_cycle FLOW_PROGRESS_CYCLES = 128;

static bool mte_setup(struct nw_module *module, struct nw_error *error)
{
    struct mte *mte = NW_SELF(module, struct mte);
    pipe_setup(module, &mte->pipe);
    mte->commands = nw_module_alloc(module, mte->outstanding, struct command);
    mte->free_tags = nw_module_alloc(module, mte->outstanding, uint16_t);
    for (; mte->free_count < mte->outstanding; mte->free_count++)
        mte->free_tags[mte->free_count] = (uint16_t)(mte->outstanding - 1 - mte->free_count);
    mte->fuse_at = NW_NEVER;
    return unit_flag_check_ports(&mte->unit, error) && mte_parse_routes(mte, error);
}

bool mte_can_execute(struct nw_module *module, const struct instr *instr)
{
    if (module->class != &mte_class)
        return false;
    const struct mte *mte = NW_SELF(module, struct mte);
    if (instr_needs_nddma(instr))
        return nw_receiver(&mte->nd_start) && nw_get_sender(&mte->nd_done);
    return mte_find_route(mte, instr);
}

const char *mte_find_unsupported_option(struct nw_module *module, const struct instr *copy)
{
    const struct mte *mte = NW_SELF(module, struct mte);
    if (copy->copy.transpose && !mte_find_route(mte, copy)->transposed_rate)
        return "transpose";
    if (copy->from[1].bursts && !mte_find_local_route(mte, copy->from[1].space))
        return "table of quantisation parameters";
    if (copy_has_conversion(copy) && copy->to.space != SPACE_BT &&
        (!mte->convert_rate || copy->from[0].space == SPACE_GM))
        return copy->copy.relu ? "relu" : "cast";
    return copy->unit_flag && (!nw_receiver(&mte->unit.out) || copy->from[0].space == SPACE_GM) ? "unit_flag" : nullptr;
}

static void init_cursor(const struct mte *mte, struct cursor *cursor, struct pipe_entry *entry, nw_cycle ready_at)
{
    const struct instr *instr = entry->instr;
    const struct route *route = mte_find_route(mte, instr);
    *cursor = (struct cursor){
        .entry = entry,
        .route = route,
        .operand = route->from == SPACE_GM ? &instr->from[0] : &instr->to,
        .ready_at = ready_at,
        .last_tag = MEM_NO_TAG,
    };
}

static void start_copy(struct mte *mte, struct pipe_entry *entry, nw_cycle now)
{
    /* A copy that was queued directly behind another has been decoded together with it. */
    bool fused = mte->fuse && mte->fuse_at == now;
    mte->fused += fused;
    mte->active_copy_count++;
    init_cursor(mte, &mte->copy, entry, fused ? now : now + mte->decode_cycles);
    entry->instr->copy.extra_commands = mte_count_extra_commands(mte->copy.operand);
    mte->rate_meter = (struct nw_meter){.width = mte_compute_rate(mte, mte->copy.route, entry->instr)};
    mte->copy.is_rate_limited = mte->rate_meter.width < MEM_LINE;
    mte->copy.table_state = entry->instr->from[1].bursts ? TABLE_NEEDED : TABLE_READY;
    mte->copy.is_reshaped =
        entry->instr->copy.form != COPY_BURSTS || copy_has_transpose(entry->instr) || copy_has_conversion(entry->instr);
}

static bool is_unsent_prefetch(const struct pipe_entry *entry)
{
    return entry->instr->op == OP_PREFETCH && entry->done_at == NW_NEVER;
}

static void select_next_prefetch(struct mte *mte, nw_cycle now)
{
    mte->prefetch.entry = nullptr;
    for (uint32_t age = 0; age < mte->pipe.entry_count && !mte->prefetch.entry; age++)
        if (is_unsent_prefetch(pipe_get_entry(&mte->pipe, age)))
            init_cursor(mte, &mte->prefetch, pipe_get_entry(&mte->pipe, age), now + mte->decode_cycles);
}

static void start_instruction(struct mte *mte, struct pipe_entry *entry, nw_cycle now)
{
    if (nw_unlikely(mte->base.sim->loose_timing) && !mte->flows && mte->req.count)
        mte_create_flows(mte);
    if (entry->instr->op == OP_COPY) {
        start_copy(mte, entry, now);
    } else if (instr_needs_nddma(entry->instr)) {
        mte->nd_entry = entry;
        nw_send(&mte->nd_start, entry->instr, now);
    } else if (entry->instr->op == OP_PREFETCH_STOP) {
        for (uint32_t age = 0; age < mte->pipe.entry_count; age++)
            if (is_unsent_prefetch(pipe_get_entry(&mte->pipe, age)))
                pipe_get_entry(&mte->pipe, age)->done_at = now + 1;
        entry->done_at = now + 1;
        mte->prefetch.entry = nullptr;
    } else if (!mte->prefetch.entry) {
        select_next_prefetch(mte, now);
    }
}

static void complete_copy(struct mte *mte, struct pipe_entry *entry, nw_cycle now)
{
    entry->done_at = nw_max(now, entry->min_done_at);
    mte->active_copy_count--;
    if (!mte->early_start)
        mte->pipe.free_at = nw_max(mte->pipe.free_at, entry->done_at);
}

/* Call when the last request of `cursor` has been sent, for the cycle `now`. */
static void release_cursor(struct mte *mte, struct cursor *cursor, nw_cycle now)
{
    struct pipe_entry *entry = cursor->entry;
    if (cursor == &mte->prefetch) {
        entry->done_at = now + 1;
        select_next_prefetch(mte, now);
        return;
    }
    entry->is_fully_sent = true;
    cursor->entry = nullptr;
    mte->pipe.free_at = mte->fuse_at = cursor->ready_at;
    entry->min_done_at = nw_time_to_cycle(mte->base.clock, cursor->flow_end);
    if (!entry->outstanding_count)
        complete_copy(mte, entry, cursor->ready_at);
}

static void advance_cursor(struct mte *mte, struct cursor *cursor, nw_cycle now)
{
    cursor->ready_at = nw_max(now + 1, cursor == &mte->copy ? mte->rate_meter.free_at : 0);
    if (cursor->offset < cursor->operand->bytes)
        return;
    cursor->offset = 0;
    if (++cursor->burst < cursor->operand->bursts)
        cursor->ready_at = nw_max(cursor->ready_at, now + mte->burst_cycles);
    else
        release_cursor(mte, cursor, now);
}

static nw_cycle get_ready_cycle(const struct cursor *cursor)
{
    return cursor->entry ? cursor->ready_at : NW_NEVER;
}

/* Sends loosely timed commands, and sets `cursor->ready_at`. Returns false if the next must be a message. */
static bool send_flow_commands(struct mte *mte, struct cursor *cursor, nw_cycle now)
{
    const struct mte_flows *flows = mte->flows;
    if (flows->tag_free_times[flows->next_tag] <= nw_time_of(&mte->base, now) && !mte_send_flow_batch(mte, cursor, now))
        return false;
    if (cursor->burst == cursor->operand->bursts)
        release_cursor(mte, cursor, cursor->ready_at - 1);
    else
        cursor->ready_at =
            nw_max(cursor->ready_at, nw_time_to_cycle(mte->base.clock, flows->tag_free_times[flows->next_tag]));
    return true;
}

/* Returns false if `cursor` must wait for a wake. */
static bool send_next_request(struct mte *mte, struct cursor *cursor, nw_cycle cycle)
{
    if (nw_unlikely(cursor->table_state != TABLE_READY)) {
        mte_request_table(mte, cycle);
        return false;
    }
    if (nw_unlikely(mte->flows) && !route_is_on_chip(cursor->route) && send_flow_commands(mte, cursor, cycle))
        return true;
    if (!(route_is_on_chip(cursor->route) ? mte_send_move_request(mte, cycle) : mte_send_command(mte, cursor, cycle)))
        return false;
    advance_cursor(mte, cursor, cycle);
    return true;
}

/* Whether no event can change the cycle of the copy's next request: prefetches and relayed writes share its links,
 * and unit flags report its progress to another pipe. */
static bool can_send_ahead(const struct mte *mte)
{
    const struct cursor *copy = &mte->copy;
    if (!copy->entry || mte->prefetch.entry || mte->relay || mte->unit.last_started_ticket ||
        copy->table_state != TABLE_READY)
        return false;
    return route_is_on_chip(copy->route)
               ? nw_can_send_ahead(mte_get_move_port(mte, copy->route), copy->ready_at)
               : !mte->flows && nw_can_send_ahead(&mte->req.at[copy->route->port], copy->ready_at);
}

/* Sends the requests of those future cycles now, while the copy's state is in the host's cache. */
static void send_requests_ahead(struct mte *mte)
{
    while (can_send_ahead(mte)) {
        nw_cycle cycle = mte->copy.ready_at;
        if (!send_next_request(mte, &mte->copy, cycle))
            return;
        mte->ahead_until = cycle;
    }
}

/* Sends at most one request per cycle. Returns the next cycle in which to send. */
static nw_cycle send_requests(struct mte *mte, nw_cycle now)
{
    if (now < mte->ahead_until)
        return mte->ahead_until;
    struct cursor *cursor = get_ready_cycle(&mte->copy) <= now ? &mte->copy : &mte->prefetch;
    if (get_ready_cycle(cursor) <= now && !send_next_request(mte, cursor, now))
        return cursor == &mte->prefetch ? get_ready_cycle(&mte->copy) : NW_NEVER; /* the copy may use another route */
    if (!mte->free_count && !mte->move.count && !mte->flows)
        return NW_NEVER;
    send_requests_ahead(mte);
    return now < mte->ahead_until ? mte->ahead_until
                                  : nw_min(get_ready_cycle(&mte->copy), get_ready_cycle(&mte->prefetch));
}

static void count_response(struct mte *mte, struct pipe_entry *entry, nw_cycle now)
{
    if (entry && !--entry->outstanding_count && entry->is_fully_sent)
        complete_copy(mte, entry, now);
}

static void send_relayed_writes(struct mte *mte, nw_cycle now)
{
    while (mte->relayed_writes.first && nw_can_send(&mte->req.at[mte->relay->port], now))
        nw_send(&mte->req.at[mte->relay->port], mem_dequeue(&mte->relayed_writes), now + mte->latency);
}

static void receive_responses(struct mte *mte, nw_cycle now)
{
    NW_EACH (rsp, &mte->rsp) {
        while (nw_ready(rsp, now)) {
            struct mem_txn *txn = nw_take(rsp, now);
            if (nw_unlikely(mte->relay) && rsp == &mte->rsp.at[mte->relay->port] && txn->op == MEM_READ) {
                mte_relay_read(mte, txn, now);
                continue;
            }
            count_response(mte, txn->owner, now);
            mte->free_tags[mte->free_count++] = txn->tag;
            mte_finish_command(mte, txn, now);
            txn->owner = nullptr;
        }
    }
    NW_EACH (moved, &mte->moved)
        while (nw_ready(moved, now))
            count_response(mte, mte_finish_move_request(nw_take(moved, now)), now);
    NW_EACH (done, &mte->local_done) {
        while (nw_ready(done, now)) {
            struct scratchpad_request *request = nw_take(done, now);
            if (request == &mte->table_request.request)
                mte->copy.table_state = TABLE_READY;
            else
                count_response(mte, mte_finish_move_request(request), now);
        }
    }
    if (mte->nd_entry && nw_ready(&mte->nd_done, now) && nw_take(&mte->nd_done, now)) {
        mte->nd_entry->done_at = now;
        mte->nd_entry = nullptr;
    }
}

static struct copy_region get_earlier_region(struct copy_region a, struct copy_region b)
{
    return a.burst < b.burst || (a.burst == b.burst && a.offset < b.offset) ? a : b;
}

/* A part of the source counts as read once its request has a response. */
static uint32_t find_first_unread_position(const struct mte *mte, const struct pipe_entry *entry)
{
    struct copy_region first =
        entry->is_fully_sent ? (struct copy_region){.burst = UINT32_MAX} : get_cursor_region(&mte->copy, 0);
    for (size_t i = 0; i < mte->outstanding; i++)
        if (mte->commands[i].txn.owner == entry)
            first = get_earlier_region(first, mte->commands[i].region);
    for (size_t i = 0; i < mte->move_request_count; i++)
        if (mte->move_requests[i].entry == entry)
            first = get_earlier_region(first, mte->move_requests[i].region);
    nw_time time = nw_time_of(&mte->base, mte->base.clock->now);
    for (size_t i = 0; mte->flows && i < mte->outstanding; i++)
        if (mte->flows->tag_sources[i].entry == entry && mte->flows->tag_free_times[i] > time)
            first = get_earlier_region(first, mte->flows->tag_sources[i].region);
    return reshape_get_source_span(entry->instr, first).start;
}

static uint64_t compute_unit_flag_progress(const struct mte *mte)
{
    for (uint32_t age = 0; age < mte->pipe.entry_count; age++) {
        const struct pipe_entry *entry = pipe_get_entry(&mte->pipe, age);
        if (entry->instr->unit_flag && entry->done_at > mte->base.clock->now)
            return unit_flag_encode_progress(entry->instr->copy.unit.ticket, find_first_unread_position(mte, entry));
    }
    return unit_flag_encode_progress(mte->unit.last_started_ticket, UNIT_FLAG_END_ADDRESS);
}

static bool can_accept_instruction(const struct mte *mte)
{
    return !mte->copy.entry && !mte->nd_entry && (mte->early_start || !mte->active_copy_count);
}

static void start_queued_instruction(struct mte *mte, nw_cycle now)
{
    struct pipe *pipe = &mte->pipe;
    struct instr *head = nw_peek(&pipe->queue, now);
    if (head && pipe->entry_count == pipe->window)
        load_begin_stall(&mte->stall, &mte->window_stall_cycles, now);
    if (head && head->unit_flag) {
        if (!unit_flag_can_start(&mte->unit, head, now) || !pipe_can_start(pipe, now))
            return;
        unit_flag_acquire_clock(&mte->base, &pipe->ordered, &mte->unit, head);
    }
    struct pipe_entry *entry = pipe_start_queued(&mte->base, pipe, now);
    if (entry)
        start_instruction(mte, entry, now);
}

static nw_cycle mte_step(struct nw_module *module, nw_cycle now)
{
    struct mte *mte = NW_SELF(module, struct mte);
    struct pipe *pipe = &mte->pipe;
    load_end_stall(&mte->stall, now);
    receive_responses(mte, now);
    send_relayed_writes(mte, now);
    if (nw_ready(&mte->unit.in, now))
        unit_flag_receive_progress(module, &pipe->ordered, &mte->unit, now);
    pipe_retire_completed(module, pipe, now);

    if (can_accept_instruction(mte))
        start_queued_instruction(mte, now);
    nw_cycle next_command = send_requests(mte, now);
    if (mte->unit.last_started_ticket) {
        mte->unit.local_progress = compute_unit_flag_progress(mte);
        unit_flag_send_progress(module, &mte->unit, now);
        if (mte->flows && mte->flows->idle_at > nw_time_of(module, now))
            next_command = nw_min(next_command, now + FLOW_PROGRESS_CYCLES);
    }
    nw_cycle next =
        nw_min(next_command, pipe_get_next_wake(pipe, now, can_accept_instruction(mte) && nw_ready(&pipe->queue, now)));
    if (next == mte->scheduled_wake && next > now) /* that wake is already scheduled */
        return NW_NEVER;
    return mte->scheduled_wake = next;
}

static void mte_settle(struct nw_module *module, nw_cycle)
{
    struct mte *mte = NW_SELF(module, struct mte);
    nw_cycle next_cycle = nw_next_cycle(module);
    mte->reported_counts = mte->sent_counts;
    if (mte->ahead_until && mte->ahead_until >= next_cycle) {
        mte_discount_commands(mte, next_cycle);
        mte_discount_move_requests(mte, next_cycle);
    }
}

static void mte_untimed(struct nw_module *module, void *access)
{
    const struct mte *mte = NW_SELF(module, struct mte);
    const struct route *load = mte_find_route(mte, &(struct instr){.op = OP_PREFETCH});
    mem_pass(load ? nw_receiver(&mte->req.at[load->port]) : nullptr, access);
}

static void mte_gauge(struct nw_module *module, void *sink)
{
    const struct mte *mte = NW_SELF(module, struct mte);
    nw_cycle cycles = nw_time_to_cycle(module->clock, mte->command_time / mte->outstanding);
    load_tell(sink, module, (struct load){LOAD_OUTSTANDING, "outstanding", mte->outstanding, cycles});
    load_report_buffer(sink, module, "window", mte->window_stall_cycles);
    load_report_buffer(sink, module, "outstanding", mte->move_stall_cycles);
}

#define COUNT_STAT(name, field, ...) NW_STAT_AS(name, struct mte, reported_counts.field, __VA_ARGS__)

static uint64_t mte_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct mte *mte = NW_SELF(module, struct mte);
    return port == &mte->req || port == &mte->move ? mte->latency + mte->nz_latency : 0;
}

/* A path ends here. */
static void mte_plan_flow(struct nw_module *, void *)
{
}

const struct nw_class mte_class = {
    .name = "mte",
    .help = "A DMA pipe between GM and scratchpads, such as MTE2, FIX or IO.",
    .size = sizeof(struct mte),
    .setup = mte_setup,
    .step = mte_step,
    .plan_flow = mte_plan_flow,
    .get_pipeline_length = mte_get_pipeline_length,
    .settle = mte_settle,
    .gauge = mte_gauge,
    .abandon = pipe_abandon,
    .stuck = unit_flag_report_stuck,
    .untimed = mte_untimed,
    // clang-format off
    .ports = NW_PORTS(
        PIPE_PORTS(struct mte),
        NW_OPTIONAL_PORT(struct mte, req, mem_req, "Commands, a port for each route with an end in GM. Writes pass the scratchpad on their way."),
        NW_OPTIONAL_PORT(struct mte, rsp, mem_rsp, "Their responses. Reads pass the scratchpad on their way."),
        NW_OPTIONAL_PORT(struct mte, move, piece, "Scratchpad requests, a port for each route on chip: to its source, and from there to its destination."),
        NW_OPTIONAL_PORT(struct mte, moved, piece, "The same, once written."),
        NW_OPTIONAL_PORT(struct mte, local, piece, "To each scratchpad that it fills with constants, or reads quantisation parameters from."),
        NW_OPTIONAL_PORT(struct mte, local_done, piece, "The same, once done."),
        NW_OPTIONAL_PORT(struct mte, nd_start, instr, "Instructions for the N-dimensional DMA, one at a time."),
        NW_OPTIONAL_PORT(struct mte, nd_done, instr, "The same, once complete."),
        UNIT_FLAG_PORTS(struct mte)),
    .params = NW_PARAMS(
        NW_CHOICE_AS("pipe", struct mte, pipe.id, pipe_names, nullptr, "What programs call it."),
        NW_TEXT_AS("routes", struct mte, routes_text, nullptr, "Rows of 'source destination sub rate transposed_rate', separated by ';'. Rates are bytes written a cycle; 0 cannot transpose."),
        NW_PARAM(struct mte, outstanding, NW_COUNT, "48", 1, MEM_TAG_COUNT, "Commands that may be outstanding; also requests on chip, but at least 16."),
        NW_PARAM_AS("window", struct mte, pipe.window, NW_COUNT, "16", 1, 1024, "Instructions that may be under way."),
        NW_PARAM(struct mte, decode_cycles, NW_CYCLES, "16", 0, NW_LONGEST_LATENCY, "From an instruction's start to its first command."),
        NW_PARAM(struct mte, burst_cycles, NW_CYCLES, "1", 1, NW_LONGEST_LATENCY, "From a burst's last command to the next burst's first."),
        NW_PARAM(struct mte, latency, NW_CYCLES, "12", 0, NW_LONGEST_LATENCY, "For a command to leave the engine."),
        NW_PARAM(struct mte, nz_rate, NW_BYTES_PER_CYCLE, "128", 1, 4096, "The maximum write rate of a copy with layout nz."),
        NW_PARAM(struct mte, nz_latency, NW_CYCLES, "8", 0, NW_LONGEST_LATENCY, "Added to `latency` by that layout."),
        NW_PARAM(struct mte, convert_rate, NW_COUNT, "0", 0, 4096, "Elements a cycle through its cast and relu stage; 0 if it has none."),
        PIPE_IN_ORDER(struct mte, "false"),
        NW_SWITCH(struct mte, early_start, "true", "Start an instruction when the last copy is sent, rather than complete."),
        NW_SWITCH(struct mte, long_unaligned, "true", "A burst that starts within a sector may use BL2 and BL4, not only BL1."),
        NW_SWITCH(struct mte, fuse, "true", "A copy that directly follows another needs no decode time.")),
    .stats = NW_STATS(
        PIPE_STATS(struct mte),
        COUNT_STAT("commands", command_count, NW_COUNT, "Commands of every kind."),
        COUNT_STAT("read_bl1", reads[0], NW_COUNT, "Read commands of 128 B."),
        COUNT_STAT("read_bl2", reads[1], NW_COUNT, "Read commands of 256 B."),
        COUNT_STAT("read_bl4", reads[2], NW_COUNT, "Read commands of 512 B."),
        COUNT_STAT("read_bytes", read_bytes, NW_BYTES, "Copied from GM."),
        COUNT_STAT("write_bytes", write_bytes, NW_BYTES, "Copied to GM."),
        COUNT_STAT("moved_bytes", moved_bytes, NW_BYTES, "Copied between scratchpads."),
        COUNT_STAT("prefetch_bytes", prefetch_bytes, NW_BYTES, "Asked of L2 by prefetches."),
        NW_STAT(struct mte, fused, NW_COUNT, "Copies that needed no decode time.")),
    .probes = NW_PROBES(PIPE_PROBES(struct mte), NW_PROBE(struct mte, finished, txn)),
    // clang-format on
};
