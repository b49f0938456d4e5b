#include "model/engine/link.h"

#include "model/engine/sim.h"

/* Called for each new head of a credit-limited link. Delays it until the credit of the message `depth` before it has
 * returned, and it has crossed the link. The message before it has been taken, so `credit_at` is that one's credit. */
static void enforce_credit_limit(const struct nw_module *, const struct nw_in *in)
{
    struct nw_link *link = in->link;
    link->credit_times[link->head_count++ % link->depth] = link->credit_at;
    nw_cycle arrival = nw_convert_cycle(link->sender_clock, link->receiver_clock,
                                        link->credit_times[link->head_count % link->depth] + link->latency);
    if (arrival <= in->head_at)
        return;
    link->in->head_at = arrival;
    if (arrival > link->receiver_clock->now)
        nw_link_wake_receiver(link, nw_max(arrival, link->busy_until), in->head);
}

struct nw_link *nw_link_create(struct nw_link_ends ends, struct nw_in *in, uint32_t latency, uint32_t depth,
                               uint64_t pipeline_length)
{
    const struct nw_clock *sender_clock = ends.sender->clock, *receiver_clock = ends.receiver->clock;
    size_t capacity = depth + nw_min(pipeline_length, NW_MAX_PIPELINE_LENGTH);
    struct nw_link *link = nw_arena_alloc(ends.sender->arena, 1,
                                          sizeof(*link) + capacity * (sizeof(struct nw_link_entry) + sizeof(nw_cycle)));
    uint64_t crossing_cycles = sender_clock == receiver_clock ? 0 : nw_div_ceil(sender_clock->hz, receiver_clock->hz);
    *link = (struct nw_link){
        .depth = depth,
        .round_trip = 2 * latency + (uint32_t)crossing_cycles,
        .ends = ends,
        .sender_clock = sender_clock,
        .receiver_clock = receiver_clock,
        .in = in,
        .receiver = ends.receiver,
        .uses_fast_path = sender_clock == receiver_clock,
        .latency = latency,
        .capacity = (uint16_t)capacity,
    };
    if (depth < link->round_trip) {
        nw_link_set_prefetch_hook(link, enforce_credit_limit);
        link->credit_times = nw_module_alloc(ends.sender, depth, nw_cycle);
    }
    return link;
}

static void report_link_event(const struct nw_link *link, struct nw_link_entry entry, bool taken)
{
    const struct nw_module *source = taken ? link->ends.receiver : link->ends.sender;
    struct nw_link_event event = {
        .ends = &link->ends,
        .message = entry.message,
        .taken = taken,
        .time = nw_time_of(source, source->clock->now),
        .arrival = nw_cycle_to_time(link->receiver_clock, entry.arrival),
    };
    nw_fire_probe(source, &source->sim->link_probe, &event);
}

static nw_cycle *get_credit_ring(struct nw_link *link)
{
    return (nw_cycle *)&link->entries[link->capacity];
}

void nw_link_save_credit(struct nw_link *link)
{
    link->newest_credit = (uint16_t)nw_link_wrap_index(link, link->newest_credit + 1U);
    get_credit_ring(link)[link->newest_credit] = link->credit_at;
    link->occupancy_bound = (uint16_t)nw_min(link->occupancy_bound, link->capacity);
}

/* Returns the arrival cycle of the credit that was returned `age` credits before the latest. */
static nw_cycle get_credit_arrival(struct nw_link *link, unsigned age)
{
    if (!age)
        return link->credit_at;
    return get_credit_ring(link)[nw_link_wrap_index(link, link->newest_credit + link->capacity - (age - 1))];
}

bool nw_link_check_credits(struct nw_link *link, nw_cycle now, unsigned count)
{
    if (link->count + count > link->capacity) {
        link->sender_waits = true;
        return false;
    }
    nw_cycle needed_at = get_credit_arrival(link, link->capacity - link->count - count);
    if (needed_at > now)
        nw_link_wake_sender(link, needed_at);
    return needed_at <= now;
}

static void call_prefetch_hook(const struct nw_link *link)
{
    if (link->has_prefetch_hook)
        link->ends.prefetch_hook(link->receiver, link->in);
}

void nw_link_send_slow_path(struct nw_link *link, void *message, nw_cycle departure)
{
    struct nw_link_entry entry = {
        message, nw_convert_cycle(link->sender_clock, link->receiver_clock, departure + link->latency)};
    nw_link_append(link, entry);
    if (link->count == 1)
        call_prefetch_hook(link);
    if (nw_unlikely(link->watched))
        report_link_event(link, entry, false);
}

static inline void remove_head(struct nw_link *link, nw_cycle cycle, nw_cycle wakes_after)
{
    nw_link_return_credit(link, link->sender_clock->now,
                          nw_convert_cycle(link->receiver_clock, link->sender_clock, cycle));
    nw_link_drop_head(link, link->in, wakes_after);
    if (link->count)
        call_prefetch_hook(link);
}

void nw_link_take_slow_path(struct nw_in *in, nw_cycle now)
{
    if (nw_unlikely(in->link->watched))
        report_link_event(in->link, nw_link_get_entry(in->link, 0), true);
    remove_head(in->link, now, now);
}

void *nw_link_take_ahead(struct nw_in *in, nw_cycle cycle)
{
    void *message = in->head;
    assert(in->head_at <= cycle && !in->link->watched);
    remove_head(in->link, cycle, NW_NEVER);
    return message;
}
