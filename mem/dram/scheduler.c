/* Selects the next command of a DRAM controller.
 *
 * Each bank queues its row requests in arrival order and serves row hits first, so it needs one command: a
 * column access, an ACT or a PRE. Among the banks whose command is legal earliest, the one with the oldest
 * request is selected. That rule alone keeps the data bus in one direction and in one SID. */
#include "mem/dram/scheduler.h"

#include "mem/dram/candidates.h"
#include "mem/dram/refresh.h"

constexpr int NO_BANK = DRAM_MAX_BANKS;
constexpr int MAX_LOCALITY = 3;

/* Arrivals */

static inline void enqueue_request(struct dram_controller *controller, struct dram_row_request *request)
{
    unsigned bank = request->address.bank;
    struct dram_bank *state = &controller->banks[bank];
    bool is_same_row = request->address.row == state->latest_row, was_empty = !state->queue.first;
    state->locality += (is_same_row && state->locality < MAX_LOCALITY) - (!is_same_row && state->locality);
    state->latest_row = request->address.row;
    uint32_t row_bit = 1U << request->address.row % 32, earlier_rows = was_empty ? 0 : state->rows;
    state->repeated_rows = was_empty ? 0 : state->repeated_rows | (earlier_rows & row_bit);
    state->rows = earlier_rows | row_bit;
    request->rank = ++controller->arrivals * DRAM_MAX_BANKS + bank;

    struct dram_row_request **link = was_empty ? &state->queue.first : &state->queue.last->next;
    nw_queue_push(&state->queue, request);
    bool is_first_hit = !state->hit && controller->open_banks & nw_bit(bank) &&
                        request->address.row == state->open_row && state->bypass_count < controller->row_hit_limit;
    if (is_first_hit)
        state->hit = link;
    if (was_empty || is_first_hit)
        dram_update_candidates(controller, bank);
}

/* Writes stay buffered while reads are pending, until `write_batch` of them amortize a bus turnaround or the
 * oldest has waited for `write_patience` cycles. */
static inline void drain_writes_if_due(struct dram_controller *controller)
{
    struct dram_row_request *request = controller->buffered.first;
    if (!request || (controller->unfinished[false] && controller->buffered_writes < controller->write_batch &&
                     controller->now < request->arrival_cycle + controller->write_patience))
        return;
    for (struct dram_row_request *next; request; request = next) {
        next = request->next;
        enqueue_request(controller, request);
    }
    controller->buffered.first = nullptr;
    controller->buffered_writes = 0;
}

/* Population count of a 16-bit `set`. The builtin would be a library call on baseline x86-64. */
static uint8_t count_bursts(unsigned set)
{
    set -= set >> 1 & 0x5555;
    set = (set & 0x3333) + (set >> 2 & 0x3333);
    return (uint8_t)(((set + (set >> 4)) & 0x0f0f) * 0x0101 >> 8);
}

void dram_add_transaction(struct dram_controller *controller, struct mem_txn *txn, bool is_write)
{
    const struct dram_address_decoder *decoder = &controller->decoder;
    bool was_idle = dram_is_idle(controller);
    controller->unfinished[is_write]++;
    controller->buffered_writes += is_write;
    if (was_idle)
        dram_power_up(controller);

    uint64_t line = txn->offset / MEM_LINE * MEM_LINE >> decoder->burst_shift;
    unsigned start = txn->offset % MEM_LINE, end = (unsigned)nw_min(start + txn->bytes, MEM_LINE);
    unsigned bursts = (2U << ((end - 1) >> decoder->burst_shift)) - (1U << (start >> decoder->burst_shift));
    for (struct dram_row_request *first = nullptr; bursts;) {
        unsigned index = nw_find_lowest_bit(bursts),
                 same_row_bursts = bursts & dram_get_same_row_bursts(decoder, index);
        struct dram_row_request *request = nw_new(controller->module, struct dram_row_request);
        *request = (struct dram_row_request){
            .sibling = first ? first->sibling : request,
            .txn = txn,
            .arrival_cycle = controller->now,
            .address = dram_decode_address(decoder, line + index),
            .burst_count = count_bursts(same_row_bursts),
            .is_write = is_write,
        };
        first = first ? first : request;
        first->sibling = request;
        bursts -= same_row_bursts;
        if (is_write)
            nw_queue_push(&controller->buffered, request);
        else
            enqueue_request(controller, request);
    }
    drain_writes_if_due(controller);
}

/* Arbitration */

struct arbitration_state {
    uint64_t oldest_ready; /* a rank; UINT64_MAX for none */
    nw_cycle min_ready_cycle;
};

/* `banks` must not be empty. */
static inline unsigned find_oldest_bank(const struct dram_controller *controller, uint64_t banks)
{
    uint64_t oldest = UINT64_MAX;
    for (; banks; banks &= banks - 1)
        oldest = nw_min(oldest, controller->ranks[nw_find_lowest_bit(banks)]);
    return oldest % DRAM_MAX_BANKS;
}

/* Accumulates `banks`, which wait at `gate`, into `arbitration`. No branch depends on a bank's state. */
DRAM_INLINE void scan_banks(const struct dram_controller *controller, struct arbitration_state *arbitration,
                            uint64_t banks, enum dram_gate gate, nw_cycle cycle)
{
    for (; banks; banks &= banks - 1) {
        unsigned bank = nw_find_lowest_bit(banks);
        nw_cycle ready_cycle = dram_get_ready_cycle(&controller->timing, gate, bank);
        arbitration->oldest_ready =
            nw_min(arbitration->oldest_ready, controller->ranks[bank] | -(uint64_t)(ready_cycle > cycle));
        arbitration->min_ready_cycle = nw_min(arbitration->min_ready_cycle, ready_cycle);
    }
}

static unsigned get_selected_bank(struct arbitration_state arbitration)
{
    return arbitration.oldest_ready == UINT64_MAX ? NO_BANK : arbitration.oldest_ready % DRAM_MAX_BANKS;
}

/* The `oldest` bank is usually ready at `cycle`, in which case no scan is needed. */
DRAM_INLINE struct arbitration_state arbitrate_columns(const struct dram_controller *controller, uint64_t banks,
                                                       unsigned oldest, nw_cycle cycle)
{
    if (dram_get_ready_cycle(&controller->timing, dram_get_column_gate(controller, oldest), oldest) <= cycle)
        return (struct arbitration_state){oldest, cycle};
    struct arbitration_state arbitration = {UINT64_MAX, NW_NEVER};
    scan_banks(controller, &arbitration, banks & ~controller->write_banks, GATE_RD, cycle);
    scan_banks(controller, &arbitration, banks & controller->write_banks, GATE_WR, cycle);
    return arbitration;
}

/* Returns the bank that issues a row command now, or NO_BANK. Updates `candidates->not_before`. */
DRAM_INLINE unsigned select_row_bank(struct dram_controller *controller, struct dram_candidates *candidates,
                                     enum dram_gate gate)
{
    struct arbitration_state arbitration = {UINT64_MAX, NW_NEVER};
    scan_banks(controller, &arbitration, candidates->banks, gate, controller->now);
    candidates->not_before = nw_max(controller->now, arbitration.min_ready_cycle);
    return get_selected_bank(arbitration);
}

/* Avoids scans before `until`, which would find no ready bank. */
static void defer_candidates(struct dram_candidates *candidates, nw_cycle until)
{
    candidates->not_before = nw_max(candidates->not_before, until);
}

/* Rows */

static void try_activate(struct dram_controller *controller, nw_cycle until)
{
    unsigned bank = select_row_bank(controller, &controller->activates, GATE_ACT);
    if (bank == NO_BANK)
        return;
    if (controller->refresh_due_banks & nw_bit(bank)) {
        dram_refresh_bank(controller, bank, until);
        dram_update_candidates(controller, bank);
    } else {
        struct dram_bank *state = &controller->banks[bank];
        state->hit = &state->queue.first;
        if (!controller->open_banks)
            controller->open_counted_until = nw_max(controller->open_counted_until, controller->now);
        controller->open_banks |= nw_bit(bank);
        controller->unaccessed_banks |= nw_bit(bank);
        controller->activations++;
        state->activations++;
        dram_issue_command(controller, DRAM_ACT, (struct dram_address){state->open_row, 0, (uint8_t)bank},
                           controller->now);
        dram_remove_candidate(&controller->activates, bank);
        dram_add_candidate(controller, &controller->columns, dram_get_column_gate(controller, bank), bank);
    }
    defer_candidates(&controller->activates, dram_get_channel_ready_cycle(&controller->timing, GATE_ACT));
}

static void try_precharge(struct dram_controller *controller)
{
    unsigned bank = select_row_bank(controller, &controller->precharges, GATE_PRE);
    if (bank == NO_BANK)
        return;
    dram_issue_command(controller, DRAM_PRE, (struct dram_address){.bank = (uint8_t)bank}, controller->now);
    dram_close_row(controller, bank, controller->now);
}

/* Columns */

/* Removes a bank's row hit from its queue, and finds the next hit unless `row_hit_limit` is reached. */
static void dequeue_hit(const struct dram_controller *controller, struct dram_bank *state)
{
    struct dram_row_request **link = state->hit;
    state->bypass_count = link == &state->queue.first ? 0 : state->bypass_count + 1;
    *link = (*link)->next;
    static_assert(offsetof(struct dram_row_request, next) == 0);
    if (!*link) /* `link` is the `next` of the previous request, unless the queue is now empty */
        state->queue.last = (struct dram_row_request *)link;
    state->hit = nullptr;
    if (!(state->repeated_rows >> state->open_row % 32 & 1))
        return;
    while (*link && (*link)->address.row != state->open_row)
        link = &(*link)->next;
    state->hit = *link && state->bypass_count < controller->row_hit_limit ? link : nullptr;
}

static bool should_keep_row_open(const struct dram_controller *controller, const struct dram_bank *state)
{
    if (state->hit || controller->page_policy == PAGE_OPEN)
        return true;
    return controller->page_policy == PAGE_ADAPTIVE && !state->queue.first && state->locality > MAX_LOCALITY / 2;
}

static void finish_request(struct dram_controller *controller, struct dram_row_request *request, nw_cycle last_command)
{
    if (request->sibling != request) {
        struct dram_row_request *previous = request->sibling;
        while (previous->sibling != request)
            previous = previous->sibling;
        previous->sibling = request->sibling;
        nw_delete(controller->module, request);
        return;
    }
    const struct dram_datasheet *datasheet = &controller->datasheet;
    request->finish_cycle = last_command + (request->is_write ? datasheet->CWL : datasheet->CL) + datasheet->tBL;
    nw_queue_push(&controller->finished, request);
    controller->unfinished[request->is_write]--;
    controller->refresh_state.idle_since = nw_max(controller->refresh_state.idle_since, request->finish_cycle);
    if (dram_is_idle(controller))
        dram_schedule_refresh_action(controller);
}

/* Issues `count` bursts of a bank's row hit, `stride` cycles apart. Only the last can delay a later command. */
DRAM_INLINE void issue_column_commands(struct dram_controller *controller, unsigned bank, nw_cycle first,
                                       nw_cycle stride, unsigned count, enum dram_command command,
                                       enum dram_command auto_precharge_command)
{
    struct dram_bank *state = &controller->banks[bank];
    struct dram_row_request *request = *state->hit;
    struct dram_address address = request->address;
    address.column += count - 1;
    nw_cycle last = first + (count - 1) * stride;
    controller->data_cycles += (uint64_t)count * controller->datasheet.tBL;
    state->bursts += count;
    controller->row_hits += count - (controller->unaccessed_banks >> bank & 1);
    controller->unaccessed_banks &= ~nw_bit(bank);
    if (nw_unlikely(nw_has_listeners(&controller->probe)))
        dram_report_bursts(controller, request, first, stride, count);

    request->address.column += count;
    request->burst_count = controller->remaining_bursts[bank] -= count;
    if (request->burst_count) {
        dram_issue_command(controller, command, address, last);
        return;
    }
    nw_prefetch(request->txn, offsetof(struct mem_txn, ended)); /* for the response */
    dequeue_hit(controller, state);
    if (should_keep_row_open(controller, state)) {
        dram_issue_command(controller, command, address, last);
        if (state->hit)
            dram_cache_next_request(controller, bank, *state->hit);
        else
            dram_update_candidates(controller, bank);
    } else {
        dram_issue_command(controller, auto_precharge_command, address, last);
        dram_close_row(controller, bank, last);
    }
    finish_request(controller, request, last);
}

static void issue_bursts(struct dram_controller *controller, unsigned bank, nw_cycle first, nw_cycle stride,
                         unsigned count)
{
    if (dram_get_column_gate(controller, bank) == GATE_WR)
        issue_column_commands(controller, bank, first, stride, count, DRAM_WR, DRAM_WRA);
    else
        issue_column_commands(controller, bank, first, stride, count, DRAM_RD, DRAM_RDA);
}

/* Returns the mask of the banks whose indices differ from `bank` only in the low `bits`. */
static uint64_t get_aligned_bank_mask(unsigned bank, unsigned bits)
{
    return UINT64_MAX >> (64 - (1U << bits)) << (bank >> bits << bits);
}

/* Returns a bank whose bursts, from `cycle`, can fill the tCCD_L gaps between those of `bank`, or NO_BANK. */
static unsigned select_interleaved_bank(const struct dram_controller *controller, unsigned bank, nw_cycle cycle)
{
    enum dram_gate gate = dram_get_column_gate(controller, bank);
    uint64_t banks = controller->columns.banks &
                     (gate == GATE_WR ? controller->write_banks : ~controller->write_banks) &
                     get_aligned_bank_mask(bank, controller->timing.sid_shift) &
                     ~get_aligned_bank_mask(bank, controller->timing.group_shift);
    return banks ? get_selected_bank(arbitrate_columns(controller, banks, find_oldest_bank(controller, banks), cycle))
                 : NO_BANK;
}

/* Issues as many bursts of a row hit as keep the data bus full, alone or interleaved with another bank.
 * Returns the burst count. */
static unsigned issue_burst_run(struct dram_controller *controller, unsigned bank)
{
    const struct dram_datasheet *datasheet = &controller->datasheet;
    nw_cycle now = controller->now, gap = nw_max(datasheet->tBL, datasheet->tCCD_S);
    unsigned count = controller->remaining_bursts[bank], interleaved_bank = NO_BANK;
    if (count > 1 && datasheet->tCCD_L > gap) {
        __builtin_prefetch(*controller->banks[bank].hit);
        if (datasheet->tCCD_L <= 2 * gap)
            interleaved_bank = select_interleaved_bank(controller, bank, now + gap);
        count =
            interleaved_bank == NO_BANK ? 1 : (unsigned)nw_min(count, controller->remaining_bursts[interleaved_bank]);
    }
    issue_bursts(controller, bank, now, interleaved_bank == NO_BANK ? gap : 2 * gap, count);
    if (interleaved_bank == NO_BANK)
        return count;
    issue_bursts(controller, interleaved_bank, now + gap, 2 * gap, count);
    return 2 * count;
}

static void try_column_access(struct dram_controller *controller)
{
    struct dram_candidates *candidates = &controller->columns;
    unsigned oldest = find_oldest_bank(controller, candidates->banks);
    uint64_t banks = controller->overtaking_bursts < controller->overtake_limit ? candidates->banks : nw_bit(oldest);
    struct arbitration_state arbitration = arbitrate_columns(controller, banks, oldest, controller->now);
    unsigned bank = get_selected_bank(arbitration);
    if (bank == NO_BANK) {
        candidates->not_before = arbitration.min_ready_cycle;
        return;
    }
    unsigned bursts = issue_burst_run(controller, bank);
    controller->overtaking_bursts = bank == oldest ? 0 : controller->overtaking_bursts + bursts;
    drain_writes_if_due(controller);
    const struct dram_timing *timing = &controller->timing;
    defer_candidates(candidates, nw_min(dram_get_channel_ready_cycle(timing, GATE_RD),
                                        dram_get_channel_ready_cycle(timing, GATE_WR)));
}

/* Time */

static nw_cycle get_next_row_event_cycle(const struct dram_controller *controller)
{
    return nw_min(controller->refresh_state.next_action_at,
                  nw_min(controller->activates.not_before, controller->precharges.not_before));
}

void dram_advance(struct dram_controller *controller, nw_cycle until)
{
    for (nw_cycle cycle;
         (cycle = nw_min(controller->columns.not_before, get_next_row_event_cycle(controller))) < until;) {
        controller->now = cycle;
        if (cycle == controller->refresh_state.next_action_at)
            dram_run_refresh_action(controller, until);
        else if (cycle == controller->columns.not_before)
            try_column_access(controller);
        else if (cycle == controller->activates.not_before)
            try_activate(controller, until);
        else
            try_precharge(controller);
    }
    controller->now = nw_max(controller->now, until);
}

nw_cycle dram_get_next_column_cycle(const struct dram_controller *controller)
{
    nw_cycle row_event_cycle = get_next_row_event_cycle(controller),
             min_activate_delay = nw_min(controller->datasheet.tRCDRD, controller->datasheet.tRCDWR);
    return nw_min(controller->columns.not_before,
                  row_event_cycle == NW_NEVER ? row_event_cycle : row_event_cycle + min_activate_delay);
}

void dram_init_scheduler(struct dram_controller *controller)
{
    controller->columns = controller->activates = controller->precharges = (struct dram_candidates){0, NW_NEVER};
    dram_timing_init(&controller->timing, &controller->geometry);
}
