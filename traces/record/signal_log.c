#include "traces/record/signal_log.h"

#include <stdlib.h>

#include "model/base/hash_table.h"

static_assert((unsigned)NW_SIGNAL_STATE == TRACE_SIGNAL_STATE && (unsigned)NW_SIGNAL_TXN == TRACE_SIGNAL_TXN,
              "the trace format fixes these");

struct signal_log {
    struct hops *hops;
    uint32_t *first_signals;               /* by module: the index in the trace of its class's first signal */
    NW_VEC(struct trace_signal) held;      /* the current value of each signal that has been set; it may be idle */
    struct nw_hash_table *held_by_element; /* 1 + the index in `held` */
};

static void add_list_names(struct batch *batch, enum trace_table table, const char *const *names, uint32_t signal)
{
    for (; names && *names; names++)
        batch_add_name(batch, table, *names, signal);
}

/* `index` is that of the class's first signal. Returns the index after its last. */
static uint32_t add_class_names(struct batch *batch, const struct nw_class *class, uint32_t index)
{
    NW_EACH_DECLARED (signal, class->signals) {
        batch_add_name(batch, TABLE_SIGNAL, signal->name, signal->type);
        batch_add_name(batch, TABLE_SIGNAL_CLASS, class->name, signal->width);
        add_list_names(batch, TABLE_SIGNAL_VALUE, signal->value_names, index);
        add_list_names(batch, TABLE_SIGNAL_ELEMENT, signal->element_names, index++);
    }
    return index;
}

struct signal_log *signal_log_create(const struct nw_sim *sim, struct hops *hops, struct batch *batch)
{
    struct signal_log *log = nw_alloc(1, sizeof(*log));
    log->hops = hops;
    log->first_signals = nw_alloc(sim->modules.count + 1, sizeof(*log->first_signals));
    uint32_t signal_count = 0;
    for (size_t id = 0; id < sim->modules.count; id++) {
        size_t first_instance = 0;
        while (sim->modules.at[first_instance]->class != sim->modules.at[id]->class)
            first_instance++;
        log->first_signals[id] = first_instance < id ? log->first_signals[first_instance] : signal_count;
        if (first_instance == id)
            signal_count = add_class_names(batch, sim->modules.at[id]->class, signal_count);
    }
    return log;
}

void signal_log_free(struct signal_log *log)
{
    free(log->first_signals);
    free(log->held.at);
    free(log->held_by_element);
    free(log);
}

/* Returns the held value of the signal of `row`. */
static struct trace_signal *get_held_value(struct signal_log *log, const struct trace_signal *row)
{
    log->held_by_element = nw_hash_reserve(log->held_by_element, 1);
    struct nw_hash_entry *entry = nw_hash_insert(
        log->held_by_element, trace_get_signal_key(row->module, row->signal, row->element), nullptr, nullptr);
    if (!entry->value) {
        nw_push(&log->held, (struct trace_signal){.value = NW_IDLE_VALUE});
        entry->value = log->held.count;
    }
    return &log->held.at[entry->value - 1];
}

bool signal_log_add_event(struct signal_log *log, const struct nw_module *module, const struct nw_signal_event *event,
                          struct trace_signal *row)
{
    enum nw_signal_type type = module->class->signals[event->signal].type;
    struct trace_signal next = {.module = module->id,
                                .signal = log->first_signals[module->id] + event->signal,
                                .element = event->element,
                                .value = event->value,
                                .start = event->start,
                                .end = event->end};
    bool is_pulse = event->end != NW_NEVER;
    if (type == NW_SIGNAL_TXN && next.value != NW_IDLE_VALUE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the value of such a signal is a pointer
        next.value = hops_identify_txn(log->hops, (const struct mem_txn *)(uintptr_t)next.value, module);
    if (is_pulse) {
        *row = next;
        return true;
    }
    if (type <= NW_SIGNAL_STATE && !next.value)
        next.value = NW_IDLE_VALUE;
    struct trace_signal *held = get_held_value(log, &next);
    if (held->value == next.value)
        return false;
    *row = *held;
    row->end = next.start;
    *held = next;
    return row->value != NW_IDLE_VALUE && row->start < row->end;
}

bool signal_log_pop_unfinished(struct signal_log *log, nw_time time, struct trace_signal *row)
{
    while (log->held.count) {
        *row = log->held.at[--log->held.count];
        row->end = nw_max(row->start, time);
        row->unfinished = true;
        if (row->value != NW_IDLE_VALUE)
            return true;
    }
    return false;
}
