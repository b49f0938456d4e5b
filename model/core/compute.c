/* One serial pipe for vector and matrix instructions, as an MLU has. It dispatches each instruction to a vector or
 * matrix module, and starts the next when that one completes. */
#include "model/core/compute.h"

#include "model/core/classes.h"
#include "model/core/pipe.h"

enum unit { VECTOR, MATRIX, UNIT_COUNT };

struct compute {
    struct nw_module base;
    struct pipe pipe;
    struct instr_out start[UNIT_COUNT];
    struct sync_in done[UNIT_COUNT];
};

static bool compute_setup(struct nw_module *module, struct nw_error *error)
{
    static const struct nw_class *const classes[UNIT_COUNT] = {[VECTOR] = &vector_class, [MATRIX] = &matrix_class};
    struct compute *compute = NW_SELF(module, struct compute);
    compute->pipe.id = PIPE_COMPUTE;
    compute->pipe.window = 1;
    pipe_setup(module, &compute->pipe);
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        const struct nw_module *receiver = nw_receiver(&compute->start[unit]);
        const char *name = classes[unit]->name;
        if (receiver->class != classes[unit] || nw_get_sender(&compute->done[unit]) != receiver)
            return nw_fail(error, "%s_start and %s_done must connect to the same %s", name, name, name);
    }
    return true;
}

static enum unit select_unit(const struct instr *instr)
{
    return instr->op == OP_MMAD ? MATRIX : VECTOR;
}

struct nw_module *compute_get_unit(struct nw_module *pipe, const struct instr *instr)
{
    return pipe->class == &compute_class ? nw_receiver(&NW_SELF(pipe, struct compute)->start[select_unit(instr)])
                                         : pipe;
}

static nw_cycle compute_step(struct nw_module *module, nw_cycle now)
{
    struct compute *compute = NW_SELF(module, struct compute);
    struct pipe *pipe = &compute->pipe;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++) {
        if (nw_ready(&compute->done[unit], now)) {
            struct sync_msg *done = nw_take(&compute->done[unit], now);
            nw_delete(module, done);
            pipe_get_entry(pipe, 0)->done_at = now;
        }
    }
    pipe_retire_completed(module, pipe, now);

    const struct instr *head = nw_peek(&pipe->queue, now);
    if (head && nw_can_send(&compute->start[select_unit(head)], now)) {
        struct pipe_entry *entry = pipe_start_queued(module, pipe, now);
        if (entry)
            nw_send(&compute->start[select_unit(entry->instr)], entry->instr, now);
    }
    return pipe_get_next_wake(pipe, now, nw_ready(&pipe->queue, now));
}

// clang-format off
#define UNIT_PAIR(name, unit)                                                                               \
    NW_PORT_AS(name "_start", struct compute, start[unit], instr, 0, "To the queue of its " name " unit."), \
    NW_PORT_AS(name "_done", struct compute, done[unit], sync, 0, "From that unit's sync.")
// clang-format on

const struct nw_class compute_class = {
    .name = "compute",
    .help = "An MLU's COMPUTE pipe, which serializes a vector unit and a matrix unit.",
    .size = sizeof(struct compute),
    .setup = compute_setup,
    .step = compute_step,
    .abandon = pipe_abandon,
    .ports = NW_PORTS(PIPE_PORTS(struct compute), UNIT_PAIR("vector", VECTOR), UNIT_PAIR("matrix", MATRIX)),
    .params = NW_PARAMS(PIPE_IN_ORDER(struct compute, "true")),
    .stats = NW_STATS(PIPE_STATS(struct compute)),
    .probes = NW_PROBES(PIPE_PROBES(struct compute)),
};
