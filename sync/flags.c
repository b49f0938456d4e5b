/* The flags of one core: a bit for each source pipe, destination pipe and id; the counters that FFTS
 * and the block's other cores increment; the buffer mutexes; and the join of a full barrier. Each pipe
 * has a pair of ports, and at most one pending wait. A mutex is granted in program order. */
#include "sync/flags.h"

#include "sync/classes.h"
#include "sync/ports.h"

static bool flags_setup(struct nw_module *module, struct nw_error *error)
{
    struct flags *flags = NW_SELF(module, struct flags);
    flags->waiters = nw_module_alloc(module, flags->in.count, struct waiter);
    if (flags->partner_in.count > MAX_PARTNERS)
        return nw_fail(error, "partner count %zu exceeds the maximum of %d", flags->partner_in.count, MAX_PARTNERS);
    const struct nw_module *ffts = nw_receiver(&flags->ffts_out);
    if (nw_get_sender(&flags->ffts_in) != ffts || (ffts && ffts->class != &ffts_class))
        return nw_fail(error, "ffts_in and ffts_out must connect to the same ffts");
    const struct nw_module *barrier = nw_receiver(&flags->barrier_out);
    if (nw_get_sender(&flags->barrier_in) != barrier || (barrier && barrier->class != &barrier_class))
        return nw_fail(error, "barrier_in and barrier_out must connect to the same barrier");
    NW_EACH (partner, &flags->partner_in)
        if (nw_get_sender(partner)->class != &flags_class)
            return nw_fail(error, "a partner must be the flags of another core");
    return check_port_pairs(&flags->in, &flags->out, "", error) &&
           check_port_pairs(&flags->partner_in, &flags->partner_out, "partner_", error);
}

static void record_change(struct flags *flags, const struct sync_msg *cause, nw_cycle now)
{
    const struct counter *counter = flags_get_counter(flags, cause->flag);
    bool is_buffer = cause->flag.kind == FLAG_BUFFER;
    if (cause->flag.kind == FLAG_DRAIN)
        return;
    *(cause->is_wait ? &flags->waits : &flags->sets) += 1;
    flags->outstanding_count += cause->is_wait == is_buffer ? 1 : -1;
    struct flag_event event = {nw_time_of(&flags->base, now), cause->flag,
                               is_buffer ? is_buffer_held(counter) : counter->pending.count, cause->site};
    nw_fire_probe(&flags->base, &flags->changed, &event);
}

static size_t get_required_set_count(const struct flags *flags, const struct sync_msg *wait)
{
    if (wait->flag.kind == FLAG_DRAIN)
        return wait->flag.from == PIPE_S ? flags->in.count - 1 : 1;
    return wait->flag.kind != FLAG_BUFFER || wait->ticket; /* a buffer is initially free */
}

static bool can_grant_wait(const struct flags *flags, const struct sync_msg *wait)
{
    const struct counter *counter = flags_get_counter(flags, wait->flag);
    return counter->pending.count >= get_required_set_count(flags, wait) &&
           (wait->flag.kind != FLAG_BUFFER || wait->ticket == counter->wait_count);
}

static void unblock_waiters(struct flags *flags, const struct counter *counter)
{
    for (struct waiter *waiter = flags->waiters; waiter < flags->waiters + flags->in.count; waiter++)
        waiter->blocked_on = waiter->blocked_on == counter ? nullptr : waiter->blocked_on;
}

static void grant_waits(struct flags *flags, nw_cycle now)
{
    for (size_t port = 0; port < flags->in.count; port++) {
        struct waiter *waiter = &flags->waiters[port];
        struct sync_msg *wait = waiter->wait;
        if (!wait || waiter->blocked_on)
            continue;
        struct counter *counter = flags_get_counter(flags, wait->flag);
        waiter->blocked_on = can_grant_wait(flags, wait) ? nullptr : counter;
        if (waiter->blocked_on || !nw_can_send(&flags->out.at[port], now))
            continue;
        for (size_t remaining = get_required_set_count(flags, wait); remaining; remaining--) {
            struct handover_event event = {nw_time_of(&flags->base, now), counter->pending.first->origin, wait->origin,
                                           false};
            nw_fire_probe(&flags->base, &flags->handed_over, &event);
            set_queue_consume(&flags->base, &flags->ordered, &counter->pending, wait->flag.to, &wait->clock);
        }
        counter->wait_count++;
        counter->wait_site = wait->site;
        counter->last_wait_pipe = wait->flag.to;
        counter->last_wait_task = wait->party.task;
        record_change(flags, wait, now);
        nw_send(&flags->out.at[port], wait, now);
        waiter->wait = nullptr;
        unblock_waiters(flags, counter);
    }
}

static void apply_set(struct flags *flags, struct sync_msg *set, nw_cycle now)
{
    struct counter *counter = flags_get_counter(flags, set->flag);
    if (counter->pending.count)
        grant_waits(flags, now);
    if (!flags_validate_set(flags, set))
        return;
    set_queue_add(&flags->base, &flags->ordered, &counter->pending, set);
    unblock_waiters(flags, counter);
    counter->set_count++;
    counter->set_site = set->site;
    record_change(flags, set, now);
}

/* Returns null for a set that is local to this core. */
static struct sync_out *find_output_port(struct flags *flags, const struct sync_msg *set)
{
    if (set->flag.kind == FLAG_INTRA_BLOCK)
        return &flags->partner_out.at[set->flag.id / IDS_PER_PARTNER];
    if (flag_is_barrier(set->flag))
        return &flags->barrier_out;
    return set->flag.kind == FLAG_CROSS_CORE ? &flags->ffts_out : nullptr;
}

static void serve_pipe(struct flags *flags, size_t port, bool waits_only, nw_cycle now)
{
    struct sync_in *in = &flags->in.at[port];
    for (const struct sync_msg *head; (head = nw_peek(in, now)) && (head->is_wait || !waits_only);) {
        if (!flags_validate_message(flags, head))
            return;
        struct sync_out *out = head->is_wait ? nullptr : find_output_port(flags, head);
        if (out && !nw_can_send(out, now))
            return;
        struct sync_msg *message = nw_take(in, now);
        if (message->is_wait)
            flags->waiters[port].wait = message;
        else if (out)
            nw_send(out, message, now);
        else
            apply_set(flags, message, now);
    }
}

/* Within a cycle, waits consume their flags before sets are applied. */
static nw_cycle flags_step(struct nw_module *module, nw_cycle now)
{
    struct flags *flags = NW_SELF(module, struct flags);
    if (!flags->counters)
        flags->counters = nw_module_alloc(module, 1, struct counters);
    for (size_t port = 0; port < flags->in.count; port++)
        serve_pipe(flags, port, true, now);
    for (size_t port = 0; port < flags->in.count; port++)
        serve_pipe(flags, port, false, now);
    while (nw_ready(&flags->ffts_in, now))
        apply_set(flags, nw_take(&flags->ffts_in, now), now);
    if (nw_ready(&flags->barrier_in, now))
        apply_set(flags, nw_take(&flags->barrier_in, now), now);
    for (unsigned partner = 0; partner < flags->partner_in.count; partner++) {
        while (nw_ready(&flags->partner_in.at[partner], now)) {
            struct sync_msg *set = nw_take(&flags->partner_in.at[partner], now);
            set->flag.id = partner * IDS_PER_PARTNER + set->flag.id % IDS_PER_PARTNER;
            apply_set(flags, set, now);
        }
    }
    grant_waits(flags, now);
    return NW_NEVER;
}

const struct nw_class flags_class = {
    .name = "flags",
    .help = "One core's pipe flags, cross-core and intra-block counters, and buffer mutexes.",
    .size = sizeof(struct flags),
    .setup = flags_setup,
    .step = flags_step,
    .stuck = flags_report_deadlock,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct flags, in, sync, "Sets and waits, a port for each pipe of the core."),
        NW_PORT(struct flags, out, sync, "Granted waits, to the pipe at the same index."),
        NW_OPTIONAL_PORT(struct flags, ffts_out, sync, "Cross-core sets."),
        NW_OPTIONAL_PORT(struct flags, ffts_in, sync, "What FFTS adds to this core's counters."),
        NW_OPTIONAL_PORT(struct flags, barrier_out, sync, "Arrivals at a barrier between cores."),
        NW_OPTIONAL_PORT(struct flags, barrier_in, sync, "The releases from it."),
        NW_OPTIONAL_PORT(struct flags, partner_out, sync, "Intra-block sets: 16 ids for each partner's flags."),
        NW_OPTIONAL_PORT(struct flags, partner_in, sync, "Those of the partner at the same index.")),
    .params = NW_PARAMS(
        NW_PARAM(struct flags, buffers, NW_COUNT, "32", 0, BUFFER_IDS, "Buffer mutexes.")),
    .stats = NW_STATS(
        NW_STAT(struct flags, sets, NW_COUNT, "Flags set, counts added and buffers released."),
        NW_STAT(struct flags, waits, NW_COUNT, "Waits granted.")),
    .probes = NW_PROBES(
        NW_PROBE(struct flags, changed, flag),
        NW_PROBE(struct flags, handed_over, handover),
        NW_PROBE(struct flags, ordered, order)),
    // clang-format on
};
