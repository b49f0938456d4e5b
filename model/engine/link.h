/* Links: bounded queues of message pointers between two typed ports.
 *
 * A message arrives `latency` cycles of the sender after it departs, and its credit takes as long to
 * return. Both cross at least one wheel slot, so the modules that wake in one slot may step in any
 * order. Taking a message transfers its ownership.
 *
 * A link also stores the messages in its sender's pipeline, so its capacity is its depth plus that pipeline's length.
 * If the depth covers the round trip of a credit, only the capacity is enforced. Otherwise the link is credit-limited:
 * each message also waits at the end of the pipeline for one of `depth` credits. */
#pragma once

#include "model/engine/module.h"

/* A message in a link, and the receiver's cycle at which it arrives. */
struct nw_link_entry {
    void *message;
    nw_cycle arrival;
};

struct nw_in;

/* Lets a receiver prefetch what the head of an input will need. It must have no side effects. */
typedef void nw_prefetch_hook_fn(const struct nw_module *receiver, const struct nw_in *in);

struct nw_link_ends {
    struct nw_module *sender, *receiver;
    const char *sender_port, *receiver_port; /* "name" or "name[index]" */
    const struct nw_protocol *protocol;
    nw_prefetch_hook_fn *prefetch_hook;
    uint32_t id; /* its index, in the order of sender and port */
};

/* Most links have at most one message and one credit in flight. That message is stored in the receiver's
 * port and that credit here, so that a hop accesses one cache line of the link. */
struct nw_link {
    uint32_t depth;
    uint32_t round_trip;    /* of a credit, in cycles of the sender */
    uint64_t head_count;    /* of a credit-limited link: the messages that have reached its head */
    nw_cycle *credit_times; /* of a credit-limited link, else null: a ring of the last `depth` credits */

    alignas(NW_CACHE_LINE) struct nw_link_ends ends;
    uint16_t newest_credit; /* index in a ring of the credits before `credit_at`, stored after `entries` */

    alignas(NW_CACHE_LINE) struct nw_in *in;
    struct nw_module *receiver; /* as in `ends` */
    const struct nw_clock *sender_clock, *receiver_clock;
    nw_cycle busy_until; /* no arrival wakes the receiver before this */
    nw_cycle credit_at;  /* when the latest credit reaches the sender */
    uint32_t latency;
    uint16_t count;           /* of messages */
    uint16_t capacity;        /* between the counters, or GCC adds to both in one wide access, which stalls */
    uint16_t occupancy_bound; /* until `credit_at`, at least the messages plus the credits in flight */
    uint16_t second_index;    /* in `entries`, of the message after the head */
    bool sender_waits, watched, has_prefetch_hook;
    bool uses_fast_path; /* one clock, not watched, and no prefetch hook */

    struct nw_link_entry entries[]; /* a ring of `capacity`, for the messages after the head */
};

constexpr int NW_MAX_LINK_DEPTH = 16384;
constexpr int NW_MAX_PIPELINE_LENGTH = 16383; /* so that twice a capacity fits 16 bits */

/* An input stores the head of its link, so that polling it does not access the link. */
struct nw_in {
    nw_cycle head_at; /* NW_NEVER while empty */
    void *head;
    struct nw_link *link;
};

struct nw_out {
    struct nw_link *link;
};

struct nw_link_event {
    const struct nw_link_ends *ends;
    const void *message;
    bool taken;      /* or sent */
    nw_time time;    /* of the call */
    nw_time arrival; /* at the receiver */
};

/* Allocates a link to `in` from the sender's arena. */
struct nw_link *nw_link_create(struct nw_link_ends ends, struct nw_in *in, uint32_t latency, uint32_t depth,
                               uint64_t pipeline_length);

static inline bool nw_link_is_credit_limited(const struct nw_link *link)
{
    return link->credit_times;
}

/* The slow paths of the functions below. */
bool nw_link_check_credits(struct nw_link *link, nw_cycle now, unsigned count);
void nw_link_save_credit(struct nw_link *link);
void nw_link_send_slow_path(struct nw_link *link, void *message, nw_cycle departure);
void nw_link_take_slow_path(struct nw_in *in, nw_cycle now);

void *nw_link_take_ahead(struct nw_in *in, nw_cycle cycle);

static inline nw_cycle nw_convert_cycle(const struct nw_clock *from, const struct nw_clock *to, nw_cycle cycle)
{
    return from == to ? cycle : nw_time_to_cycle(to, nw_cycle_to_time(from, cycle));
}

/* Reduces `index`, which is below twice the link's capacity, modulo that capacity. */
static inline unsigned nw_link_wrap_index(const struct nw_link *link, unsigned index)
{
    return index - (link->capacity & -(unsigned)(index >= link->capacity));
}

static inline void nw_link_wake_sender(const struct nw_link *link, nw_cycle cycle)
{
    nw_schedule_wake(link->sender_clock, cycle, link->ends.sender, (struct nw_prefetch_hints){&link->in, &link->in});
}

static inline void nw_link_wake_receiver(const struct nw_link *link, nw_cycle cycle, const void *message)
{
    nw_schedule_wake(link->receiver_clock, cycle, link->receiver, (struct nw_prefetch_hints){message, &link->in});
}

/* Returns an upper bound on the entries that are occupied at `cycle`, if nothing more is sent. */
static inline unsigned nw_link_get_max_occupancy(const struct nw_link *link, nw_cycle cycle)
{
    unsigned occupancy_bound = link->occupancy_bound, message_count = link->count;
    return link->credit_at > cycle ? occupancy_bound : message_count;
}

/* Whether `count` messages, at most the link's depth, can be sent now. */
static inline bool nw_link_has_credits(struct nw_link *link, nw_cycle now, unsigned count)
{
    return !nw_unlikely(nw_link_get_max_occupancy(link, now) + count > link->capacity) ||
           nw_link_check_credits(link, now, count);
}

static inline bool nw_link_can_send_ahead(const struct nw_link *link, nw_cycle cycle)
{
    return !link->watched && nw_link_get_max_occupancy(link, cycle) < link->capacity;
}

static inline void nw_link_append(struct nw_link *link, struct nw_link_entry entry)
{
    unsigned previous_count = link->count++;
    assert(previous_count < link->capacity);
    link->occupancy_bound++;
    if (previous_count) {
        link->entries[nw_link_wrap_index(link, link->second_index + previous_count - 1)] = entry;
        return;
    }
    link->second_index = 0; /* restarting at 0 stays within one host cache line */
    link->in->head_at = entry.arrival;
    link->in->head = entry.message;
    nw_link_wake_receiver(link, nw_max(entry.arrival, link->busy_until), entry.message);
}

static inline void nw_link_send(struct nw_link *link, void *message, nw_cycle departure)
{
    assert(departure >= link->sender_clock->now);
    if (nw_unlikely(!link->uses_fast_path))
        nw_link_send_slow_path(link, message, departure);
    else
        nw_link_append(link, (struct nw_link_entry){message, departure + link->latency});
}

static inline void *nw_link_peek(const struct nw_in *in, nw_cycle now)
{
    return in->head_at <= now ? in->head : nullptr;
}

/* Returns the credit for the head. `now` and `departure` are cycles of the sender. */
static inline void nw_link_return_credit(struct nw_link *link, nw_cycle now, nw_cycle departure)
{
    if (nw_unlikely(link->credit_at > now))
        nw_link_save_credit(link);
    else
        link->occupancy_bound = link->count;
    link->credit_at = departure + link->latency;
    if (nw_unlikely(link->sender_waits)) {
        link->sender_waits = false;
        nw_link_wake_sender(link, link->credit_at);
    }
}

static inline void nw_link_drop_head(struct nw_link *link, struct nw_in *in, nw_cycle now)
{
    if (!--link->count) {
        in->head_at = NW_NEVER;
        in->head = nullptr;
        return;
    }
    struct nw_link_entry next = link->entries[link->second_index];
    link->second_index = (uint16_t)nw_link_wrap_index(link, link->second_index + 1U);
    in->head_at = next.arrival;
    in->head = next.message;
    if (next.arrival > now)
        nw_link_wake_receiver(link, next.arrival, next.message);
}

static inline void *nw_link_take(struct nw_in *in, nw_cycle now)
{
    struct nw_link *link = in->link;
    void *message = in->head;
    assert(message && in->head_at <= now);
    if (nw_unlikely(!link->uses_fast_path)) {
        nw_link_take_slow_path(in, now);
    } else {
        nw_link_return_credit(link, now, now);
        nw_link_drop_head(link, in, now);
    }
    return message;
}

static inline nw_cycle nw_link_set_busy_until(struct nw_in *in, nw_cycle cycle)
{
    if (in->link)
        in->link->busy_until = cycle;
    return nw_max(cycle, in->head_at);
}

static inline void nw_link_set_prefetch_hook(struct nw_link *link, nw_prefetch_hook_fn *hook)
{
    if (nw_link_is_credit_limited(link)) /* its hook enforces the credits */
        return;
    link->ends.prefetch_hook = hook;
    link->has_prefetch_hook = true;
    link->uses_fast_path = false;
}

static inline void nw_link_watch(struct nw_link *link)
{
    link->watched = true;
    link->uses_fast_path = false;
}

/* Whether a listener records when each message is sent and taken. */
static inline bool nw_link_is_watched(const struct nw_link *link)
{
    return link->watched;
}

/* Whether omitting a message, or taking it late, is unobservable: the link is not watched, and is deep enough
 * for one message per cycle if they are taken as they arrive. */
static inline bool nw_link_can_elide_messages(const struct nw_link *link)
{
    return !link->watched && link->sender_clock == link->receiver_clock && !nw_link_is_credit_limited(link);
}

/* Returns the entry `index` positions after the head, or {nullptr, NW_NEVER} if there is none. */
static inline struct nw_link_entry nw_link_get_entry(const struct nw_link *link, unsigned index)
{
    if (index >= link->count)
        return (struct nw_link_entry){nullptr, NW_NEVER};
    if (index)
        return link->entries[nw_link_wrap_index(link, link->second_index + index - 1)];
    return (struct nw_link_entry){link->in->head, link->in->head_at};
}

/* Returns the message at `index`, even if it has not arrived. For untimed accesses and prefetches. */
static inline void *nw_link_get_message(const struct nw_link *link, unsigned index)
{
    return nw_link_get_entry(link, index).message;
}

/* Returns the most recently sent message. The link must not be empty. */
static inline void *nw_link_get_last_message(const struct nw_link *link)
{
    return nw_link_get_message(link, link->count - 1U);
}

/* Returns the message at `index` if it has arrived, or null. Only the arrival of the head wakes the receiver. */
static inline void *nw_link_peek_at(const struct nw_link *link, unsigned index, nw_cycle now)
{
    struct nw_link_entry entry = nw_link_get_entry(link, index);
    return entry.arrival <= now ? entry.message : nullptr;
}

/* Declares the port types of a protocol whose messages are `message_type`: name_in, name_out, and
 * their arrays name_ins and name_outs. `carries` is never stored; it types the macros below. */
#define NW_PROTOCOL(name, message_type) \
    struct name##_in {                  \
        union {                         \
            struct nw_in in;            \
            message_type *carries;      \
        };                              \
    };                                  \
    struct name##_out {                 \
        union {                         \
            struct nw_out out;          \
            message_type *carries;      \
        };                              \
    };                                  \
    struct name##_ins {                 \
        struct name##_in *at;           \
        size_t count;                   \
    };                                  \
    struct name##_outs {                \
        struct name##_out *at;          \
        size_t count;                   \
    };                                  \
    extern const struct nw_protocol name##_protocol

/* Whether a message has arrived; never true for an unconnected input. A module that leaves a message
 * waiting is not woken for it again. */
#define nw_ready(port, now) ((port)->in.head_at <= (now))
/* That message, or null. */
#define nw_peek(port, now) ((typeof((port)->carries))nw_link_peek(&(port)->in, now))
#define nw_take(port, now) ((typeof((port)->carries))nw_link_take(&(port)->in, now))
/* When the head arrives, or NW_NEVER. */
#define nw_get_arrival(port) ((port)->in.head_at)
/* Takes the head as of the future `cycle`. The link must not be watched. The next message causes no wake:
 * the module must request a step at its arrival. */
#define nw_take_ahead(port, cycle) ((typeof((port)->carries))nw_link_take_ahead(&(port)->in, cycle))
/* Declares that the module takes nothing before `cycle`, which suppresses wakes for earlier arrivals. Returns
 * the result for `step`: when the next message can be taken, or NW_NEVER if none is in flight. */
#define nw_busy_until(port, cycle) nw_link_set_busy_until(&(port)->in, cycle)
/* For setup: `expect` is called when a message becomes the head of this input, which may be before it arrives. */
#define nw_expect(port, expect) nw_link_set_prefetch_hook((port)->in.link, expect)

/* If false, the module is woken when a credit returns. */
#define nw_can_send(port, now) nw_link_has_credits((port)->out.link, now, 1)
#define nw_can_send_many(port, now, count) nw_link_has_credits((port)->out.link, now, count)
/* Whether a message for the future `cycle` can be sent now with no observable effect. False causes no wake. */
#define nw_can_send_ahead(port, cycle) nw_link_can_send_ahead((port)->out.link, cycle)
/* Requires a credit. `departure` is now or later; messages arrive in the order of the calls. */
#define nw_send(port, message, departure) nw_link_send((port)->out.link, (typeof((port)->carries)){message}, departure)

static inline struct nw_module *nw_link_get_receiver(const struct nw_link *link)
{
    return link ? link->ends.receiver : nullptr;
}

static inline struct nw_module *nw_link_get_sender(const struct nw_link *link)
{
    return link ? link->ends.sender : nullptr;
}

/* The module at the other end, or null if the port is unconnected. For setup and untimed accesses. */
#define nw_receiver(port) nw_link_get_receiver((port)->out.link)
#define nw_get_sender(port) nw_link_get_sender((port)->in.link)
