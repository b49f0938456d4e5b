#include "model/core/unit_flag.h"

#include "model/core/pipe.h"

const struct nw_protocol unit_protocol = {"unit", nullptr};

void unit_flag_clear_tracker(struct unit_flag_tracker *tracker)
{
    *tracker = (struct unit_flag_tracker){.mmads.last_ticket = tracker->mmads.last_ticket,
                                          .copies.last_ticket = tracker->copies.last_ticket,
                                          .marks = tracker->marks};
}

static bool is_covering_range(struct unit_flag_range range, struct unit_flag_range earlier)
{
    return earlier.ticket && range.start <= earlier.start && earlier.end <= range.end;
}

/* `range` replaces an entry that it covers. Otherwise it merges with the oldest, which can only add waits. */
static uint16_t insert_range(struct unit_flag_range_table *table, struct unit_flag_range range)
{
    unsigned slot = 0;
    for (unsigned i = 0; i < UNIT_FLAG_SLOT_COUNT; i++) {
        if (is_covering_range(range, table->ranges[i])) {
            slot = i;
            break;
        }
        if (table->ranges[i].ticket < table->ranges[slot].ticket)
            slot = i;
    }
    if (table->ranges[slot].ticket) {
        range.start = (uint32_t)nw_min(range.start, table->ranges[slot].start);
        range.end = (uint32_t)nw_max(range.end, table->ranges[slot].end);
    }
    table->ranges[slot] = range;
    return (uint16_t)slot;
}

static struct unit_flag_sequence get_sequence(const struct instr *instr)
{
    return instr->op == OP_MMAD ? instr->mmad.unit : instr->copy.unit;
}

static bool is_fractal_access(const struct instr *instr)
{
    return instr->op == OP_MMAD ? instr->mmad.is_fractal : instr->copy.form != COPY_BURSTS;
}

static const struct operand *get_accumulator_operand(const struct instr *instr)
{
    return instr->op == OP_MMAD ? &instr->to : &instr->from[0];
}

/* The bytes whose flags `instr` uses: whole fractals, or whole rows of a fractal where a row-major stride has room. */
static struct operand get_flagged_operand(const struct instr *instr)
{
    struct operand operand = *get_accumulator_operand(instr);
    if (is_fractal_access(instr))
        operand.bytes = nw_round_up(operand.bytes, ACCUMULATOR_FRACTAL_BYTES);
    else if (instr->op == OP_COPY && nw_round_up(operand.bytes, ACCUMULATOR_ROW_BYTES) <= operand.stride)
        operand.bytes = nw_round_up(operand.bytes, ACCUMULATOR_ROW_BYTES);
    return operand;
}

static struct unit_flag_range get_range(const struct instr *instr)
{
    const struct operand *operand = get_accumulator_operand(instr);
    return (struct unit_flag_range){.start = (uint32_t)operand->address,
                                    .end = (uint32_t)operand_get_end(operand),
                                    .origin = (uint32_t)operand->address,
                                    .pitch = is_fractal_access(instr) ? (uint32_t)nw_max(operand->stride, 1) : 0,
                                    .site = instr->site};
}

/* Returns null if no range of `table` overlaps `range`. */
static const struct unit_flag_range *find_last_overlap(const struct unit_flag_range_table *table,
                                                       struct unit_flag_range range)
{
    const struct unit_flag_range *last = nullptr;
    for (const struct unit_flag_range *earlier = table->ranges; earlier < table->ranges + UNIT_FLAG_SLOT_COUNT;
         earlier++)
        if (earlier->ticket > (last ? last->ticket : 0) && earlier->start < range.end && range.start < earlier->end)
            last = earlier;
    return last;
}

static void assign_ticket(struct unit_flag_tracker *tracker, struct instr *instr, bool was_blocked)
{
    bool is_mmad = instr->op == OP_MMAD;
    struct unit_flag_range_table *local_table = is_mmad ? &tracker->mmads : &tracker->copies;
    const struct unit_flag_range_table *peer_table = is_mmad ? &tracker->copies : &tracker->mmads;
    struct unit_flag_range range = get_range(instr);
    range.ticket = ++local_table->last_ticket;

    struct unit_flag_sequence *sequence = is_mmad ? &instr->mmad.unit : &instr->copy.unit;
    sequence->ticket = range.ticket;
    sequence->slot = insert_range(local_table, range);
    sequence->supersedes_previous = is_mmad && !was_blocked && is_covering_range(range, tracker->unread_range);
    tracker->unread_range = is_mmad ? local_table->ranges[sequence->slot] : (struct unit_flag_range){};
    const struct unit_flag_range *earlier = find_last_overlap(peer_table, range);
    if (!earlier)
        return;
    sequence->predecessor_ticket = earlier->ticket;
    sequence->follows_whole =
        earlier->pitch != range.pitch || (range.pitch && earlier->origin % range.pitch != range.origin % range.pitch);
    if (!is_mmad)
        sequence->slot = (uint16_t)(earlier - peer_table->ranges);
}

/* Returns false if the flags block `instr`. */
static bool update_marks(const struct nw_module *scalar, struct unit_marks *marks, const struct instr *instr)
{
    struct operand operand = get_flagged_operand(instr);
    enum unit_flag_mode mode = get_sequence(instr).mode;
    if (instr->op == OP_COPY
            ? !unit_marks_has_all_blocks(marks, &operand)
            : !(mode == UNIT_FLAG_AUTO && instr->mmad.accumulate) && unit_marks_has_any(marks, &operand))
        return false;
    if (mode != UNIT_FLAG_KEEP && instr->op == OP_COPY)
        unit_marks_clear(marks, &operand);
    else if (mode != UNIT_FLAG_KEEP)
        unit_marks_set(marks, scalar->arena, &operand);
    return true;
}

static bool unblock_first(const struct nw_module *scalar, struct unit_flag_tracker *tracker,
                          struct unit_flag_range_table *table)
{
    if (!table->blocked.first || !update_marks(scalar, &tracker->marks, table->blocked.first->instr))
        return false;
    struct function_step *step = nw_queue_pop(&table->blocked);
    assign_ticket(tracker, step->instr, true);
    nw_delete(scalar, step);
    return true;
}

static void unblock_all(const struct nw_module *scalar, struct unit_flag_tracker *tracker)
{
    for (bool has_progress = true; has_progress;)
        has_progress =
            unblock_first(scalar, tracker, &tracker->mmads) || unblock_first(scalar, tracker, &tracker->copies);
}

void unit_flag_clear_marks(const struct nw_module *scalar, struct unit_flag_tracker *tracker)
{
    for (size_t i = 0; i < tracker->marks.word_count; i++)
        tracker->marks.words[i] = 0;
    unblock_all(scalar, tracker);
}

bool unit_flag_assign_sequence(const struct nw_module *scalar, struct unit_flag_tracker *tracker, struct instr *instr)
{
    struct unit_flag_range_table *table = instr->op == OP_MMAD ? &tracker->mmads : &tracker->copies;
    if (!table->blocked.first && update_marks(scalar, &tracker->marks, instr)) {
        assign_ticket(tracker, instr, false);
        unblock_all(scalar, tracker);
        return true;
    }
    struct function_step *step = nw_new(scalar, struct function_step);
    step->instr = instr;
    nw_queue_push(&table->blocked, step);
    return instr->op == OP_MMAD || tracker->mmads.blocked.first || find_last_overlap(&tracker->mmads, get_range(instr));
}

void unit_flag_report_leftovers(const struct nw_module *scalar, const struct unit_flag_tracker *tracker)
{
    for (size_t i = 0; i < UNIT_FLAG_SLOT_COUNT && !tracker->mmads.blocked.first; i++) {
        const struct unit_flag_range *range = &tracker->mmads.ranges[i];
        struct operand tile = {.address = range->start, .bytes = range->end - range->start, .bursts = 1};
        if (range->ticket && unit_marks_has_any(&tracker->marks, &tile))
            nw_report(scalar->sim, NW_FLAG_LEFTOVER, range->site, 0,
                      "%.*s ends with unit flags of this mmad still set, so a later task's mmad with unit_flag would "
                      "hang. Only a copy with unit_flag clears them, in the blocks that it reads",
                      NW_PARENT(scalar));
    }
}

void unit_flag_report_stuck(struct nw_module *module)
{
    struct pipe *pipe = get_module_pipe(module);
    const struct instr *head = nw_peek(&pipe->queue, nw_next_cycle(module));
    if (!head || !head->unit_flag || get_sequence(head).ticket || pipe->blocking_entry)
        return;
    nw_report(module->sim, NW_DEADLOCK, head->site, 0, "%s of %.*s cannot start this %s: %s", pipe_names[pipe->id],
              NW_PARENT(module), opcode_names[instr_get_call_opcode(head)],
              head->op == OP_MMAD
                  ? "an earlier mmad, perhaps of an earlier task, set the unit flags of its tile, and no "
                    "copy with unit_flag clears them"
                  : "no mmad sets the unit flags of its whole source, or an earlier copy cleared them");
}

bool unit_flag_check_ports(const struct unit_flag_port *port, struct nw_error *error)
{
    return nw_get_sender(&port->in) == nw_receiver(&port->out) ||
           nw_fail(error, "unit_in and unit_out must connect to the same module");
}

void unit_flag_receive_progress(const struct nw_module *module, const struct nw_probe *ordered,
                                struct unit_flag_port *port, nw_cycle now)
{
    while (nw_ready(&port->in, now)) {
        struct unit_msg *message = nw_take(&port->in, now);
        port->peer_progress = message->progress;
        if (message->vector_clock)
            order_report_event(
                module, ordered,
                (struct order_event){ORDER_MOVE, &port->vector_clocks[message->slot], message->vector_clock, nullptr});
        nw_delete(module, message);
    }
}

static void send_update(const struct nw_module *module, struct unit_flag_port *port, struct unit_msg update,
                        nw_cycle now)
{
    struct unit_msg *message = nw_new(module, struct unit_msg);
    *message = update;
    message->progress = port->sent_progress = port->local_progress;
    nw_send(&port->out, message, now);
}

void unit_flag_send_progress(const struct nw_module *module, struct unit_flag_port *port, nw_cycle now)
{
    if (port->local_progress != port->sent_progress && nw_can_send(&port->out, now))
        send_update(module, port, (struct unit_msg){}, now);
}

bool unit_flag_can_start(struct unit_flag_port *port, const struct instr *instr, nw_cycle now)
{
    if (!instr->unit_flag)
        return true;
    if (!get_sequence(instr).ticket)
        return false;
    if (instr->op == OP_MMAD)
        return unit_flag_can_access(port, instr->mmad.unit, 0) && nw_can_send(&port->out, now);
    return unit_flag_can_access(port, instr->copy.unit, 0);
}

void unit_flag_release_clock(const struct nw_module *module, const struct nw_probe *ordered,
                             struct unit_flag_port *port, const struct instr *mmad, nw_cycle now)
{
    struct unit_msg update = {.slot = mmad->mmad.unit.slot};
    order_report_event(module, ordered,
                       (struct order_event){.kind = ORDER_RELEASE, .destination = &update.vector_clock});
    port->last_started_ticket = mmad->mmad.unit.ticket;
    port->local_progress = unit_flag_encode_progress(port->last_started_ticket, 0);
    send_update(module, port, update, now);
}

void unit_flag_acquire_clock(const struct nw_module *module, const struct nw_probe *ordered,
                             struct unit_flag_port *port, struct instr *copy)
{
    if (copy->copy.unit.predecessor_ticket)
        order_report_event(
            module, ordered,
            (struct order_event){ORDER_COPY, &copy->clock, port->vector_clocks[copy->copy.unit.slot], nullptr});
    port->last_started_ticket = copy->copy.unit.ticket;
}
