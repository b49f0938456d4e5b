/* A plugin: a token bucket on a request link. Commands pass in order, at an average of at most `rate`.
 * It never sees the responses, so it charges each command for its bytes when the request passes. */
#include "model/engine/plugin.h"
#include "model/engine/signals.h"
#include "model/protocol/mem.h"

enum { SIGNAL_STALLED };

struct throttle {
    struct nw_module base;
    struct mem_req_in req;
    struct mem_req_out passed;
    uint64_t rate, burst;
    uint64_t drained; /* tokens consumed or discarded so far; `burst + rate * now` have been generated */
    uint64_t bytes;
};

static nw_cycle throttle_step(struct nw_module *module, nw_cycle now)
{
    struct throttle *throttle = NW_SELF(module, struct throttle);
    for (struct mem_txn *txn; (txn = nw_peek(&throttle->req, now));) {
        uint64_t drained = nw_max(throttle->drained, throttle->rate * now) + txn->bytes;
        bool is_stalled = drained > throttle->burst + throttle->rate * now;
        nw_set_signal(module, SIGNAL_STALLED, is_stalled, now);
        if (is_stalled)
            return nw_busy_until(&throttle->req, nw_div_ceil(drained - throttle->burst, throttle->rate));
        if (!nw_can_send(&throttle->passed, now))
            break;
        throttle->drained = drained;
        throttle->bytes += txn->bytes;
        nw_send(&throttle->passed, nw_take(&throttle->req, now), now);
    }
    return NW_NEVER; /* the links wake it for a command or a credit */
}

static void throttle_untimed(struct nw_module *module, void *access)
{
    mem_pass(nw_receiver(&NW_SELF(module, struct throttle)->passed), access);
}

static const struct nw_class throttle_class = {
    .name = "throttle",
    .help = "A token bucket that limits the bandwidth of a request link.",
    .size = sizeof(struct throttle),
    .step = throttle_step,
    .untimed = throttle_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct throttle, req, mem_req, "Commands."),
        NW_PORT(struct throttle, passed, mem_req, "The same, no faster than the rate.")),
    .params = NW_PARAMS(
        NW_PARAM(struct throttle, rate, NW_BYTES_PER_CYCLE, "32", 1, 4096, "How fast the bucket fills."),
        NW_PARAM(struct throttle, burst, NW_BYTES, "2KiB", MEM_LINE, 1 << 30, "What it holds; it starts full.")),
    .stats = NW_STATS(
        NW_STAT(struct throttle, bytes, NW_BYTES, "Data of the commands that have passed.")),
    .signals = NW_SIGNALS(
        [SIGNAL_STALLED] = NW_SIGNAL("stalled", BIT, "A command waits for tokens.")),
    // clang-format on
};

NW_PLUGIN(&throttle_class);
