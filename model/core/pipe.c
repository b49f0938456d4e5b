#include "model/core/pipe.h"

struct pipe *get_module_pipe(struct nw_module *module)
{
    return module->class->abandon == pipe_abandon ? &NW_SELF(module, struct pipe_module)->pipe : nullptr;
}

void pipe_setup(struct nw_module *module, struct pipe *pipe)
{
    pipe->entries = nw_module_alloc(module, pipe->window, struct pipe_entry);
    pipe->is_unit = get_module_pipe(nw_receiver(&pipe->sync));
}

/* The scalar pipe holds a full barrier itself, and each other pipe holds a copy of it. */
static bool is_full_barrier(const struct instr *instr)
{
    return instr->op == OP_END || (instr->op == OP_PIPE_BARRIER && instr->pipe == PIPE_ALL);
}

static void send_sync(struct nw_module *module, struct pipe *pipe, const struct instr *instr, bool is_wait,
                      nw_cycle now)
{
    struct sync_msg *message = nw_new(module, struct sync_msg);
    *message = (struct sync_msg){
        .is_wait = is_wait,
        .flag = is_full_barrier(instr) ? (struct flag_name){.kind = FLAG_DRAIN, .from = instr->sync.flag.from}
                                       : instr->sync.flag,
        .mode = instr->sync.mode,
        .site = instr->site,
        .origin = {module->id, instr->number, nw_time_of(module, now)},
        .ticket = instr->sync.ticket,
        .party = instr->sync.participant,
        .clock = is_wait ? nullptr : instr->clock,
    };
    nw_send(&pipe->sync, message, now);
}

static void fire_retired_probe(struct nw_module *module, struct pipe *pipe, const struct pipe_entry *entry)
{
    entry->instr->pipe = pipe->id;
    entry->instr->started = nw_time_of(module, entry->start_cycle);
    entry->instr->ended = entry->done_at == NW_NEVER ? NW_NEVER : nw_time_of(module, entry->done_at);
    nw_fire_probe(module, &pipe->retired, entry->instr);
}

static bool is_set_on_retire(const struct pipe *pipe, const struct instr *instr)
{
    return instr_is_set(instr) || (is_full_barrier(instr) && pipe->id != PIPE_S);
}

static void count_cycles(struct pipe *pipe, const struct pipe_entry *entry)
{
    const struct instr *instr = entry->instr;
    if (instr_is_wait(instr) || instr_is_barrier(instr)) {
        pipe->wait_cycles += entry->done_at - entry->start_cycle;
    } else if (!instr_is_set(instr) && entry->done_at > pipe->busy_until) {
        nw_cycle cycles = entry->done_at - nw_max(entry->start_cycle, pipe->busy_until);
        nw_cycle stall_cycles =
            instr->op == OP_MMAD ? nw_min(instr->mmad.stall_cycles, cycles) : 0; /* by a unit flag */
        pipe->busy_cycles += cycles - stall_cycles;
        pipe->wait_cycles += stall_cycles;
        pipe->busy_until = entry->done_at;
    }
    pipe->instructions++;
}

static void pop_oldest_entry(struct pipe *pipe)
{
    pipe->oldest_index = pipe->oldest_index + 1 == pipe->window ? 0 : pipe->oldest_index + 1;
    pipe->entry_count--;
}

void pipe_retire_slow_path(struct nw_module *module, struct pipe *pipe, nw_cycle now)
{
    if (nw_ready(&pipe->grant, now)) {
        struct sync_msg *grant = nw_take(&pipe->grant, now);
        order_report_event(module, &pipe->ordered, (struct order_event){.kind = ORDER_ACQUIRE, .source = grant->clock});
        nw_delete(module, grant);
        pipe->blocking_entry->done_at = now;
        pipe->blocking_entry = nullptr;
    }
    while (pipe->entry_count && pipe->entries[pipe->oldest_index].done_at <= now) {
        struct pipe_entry *entry = &pipe->entries[pipe->oldest_index];
        struct instr *instr = entry->instr;
        if (nw_unlikely(pipe->is_unit)) {
            if (!nw_can_send(&pipe->sync, now))
                return;
            count_cycles(pipe, entry);
            send_sync(module, pipe, instr, false, now);
            pop_oldest_entry(pipe);
            continue;
        }
        if (is_set_on_retire(pipe, instr)) {
            if (!nw_can_send(&pipe->sync, now))
                return;
            send_sync(module, pipe, instr, false, now);
            entry->start_cycle = entry->done_at = now;
        } else if (entry == pipe->blocking_entry) {
            entry->done_at = now;
            pipe->blocking_entry = nullptr;
        }
        if (!is_full_barrier(instr) || pipe->id == PIPE_S) {
            count_cycles(pipe, entry);
            fire_retired_probe(module, pipe, entry);
        }
        nw_delete(module, instr);
        pop_oldest_entry(pipe);
    }
}

void pipe_abandon(struct nw_module *module)
{
    struct pipe *pipe = get_module_pipe(module);
    for (uint32_t age = 0; age < pipe->entry_count && !pipe->is_unit; age++) {
        struct pipe_entry entry = *pipe_get_entry(pipe, age);
        if (is_set_on_retire(pipe, entry.instr))
            continue; /* a set starts only when it retires */
        if (entry.done_at >= nw_next_cycle(module))
            entry.done_at = NW_NEVER;
        fire_retired_probe(module, pipe, &entry);
    }
}

bool pipe_can_start(struct pipe *pipe, nw_cycle now)
{
    return !pipe->blocking_entry && pipe->entry_count < pipe->window && pipe->free_at <= now &&
           nw_can_send(&pipe->sync, now);
}

struct pipe_entry *pipe_start_instruction(struct nw_module *module, struct pipe *pipe, struct instr *instr,
                                          nw_cycle now)
{
    struct pipe_entry *entry = pipe_get_entry(pipe, pipe->entry_count++);
    *entry = (struct pipe_entry){.instr = instr, .start_cycle = now, .done_at = NW_NEVER};
    pipe->free_at = now + 1;
    if (nw_unlikely(pipe->is_unit))
        return entry;
    instr->number = ++pipe->started_count;
    order_report_event(module, &pipe->ordered,
                       (struct order_event){.kind = ORDER_START, .source = instr->clock, .instr = instr});
    instr->clock = nullptr;
    if (is_set_on_retire(pipe, instr)) /* at the start, since a set does not cover later work that overtakes it */
        order_report_event(module, &pipe->ordered,
                           (struct order_event){.kind = ORDER_RELEASE, .destination = &instr->clock, .instr = instr});

    if (instr_is_wait(instr) || (is_full_barrier(instr) && pipe->id == PIPE_S)) {
        send_sync(module, pipe, instr, true, now);
        pipe->blocking_entry = entry;
    } else if (instr->op == OP_BUSY) {
        entry->done_at = pipe->free_at = now + nw_max(instr->cycles, 1);
    } else if (instr_is_set(instr) || instr_is_barrier(instr) || instr->op == OP_SET_SPR) {
        entry->done_at = now;
        pipe->blocking_entry = instr->op == OP_PIPE_BARRIER && !is_full_barrier(instr) ? entry : nullptr;
        pipe_retire_completed(module, pipe, now);
    } else {
        return entry;
    }
    return nullptr;
}
