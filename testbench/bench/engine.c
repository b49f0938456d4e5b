/* The benchmark's work on npuwave, through its public API and the libevent loop. KIND is timers or pipeline. */
#include <stdlib.h>
#include <string.h>

#include "model/engine/loop.h"
#include "testbench/bench/work.h"

NW_PROTOCOL(token, uint64_t);
const struct nw_protocol token_protocol = {.name = "token"};

/* A timer has no ports. A pipeline's first stage has no input, and its last no output. */
struct worker {
    struct nw_module base;
    struct work work;
    nw_cycle free_at;
    struct token_in in;
    struct token_out out;
};

static bool worker_setup(struct nw_module *module, struct nw_error *)
{
    NW_SELF(module, struct worker)->work = work_make(module->id);
    nw_wake(module, 0);
    return true;
}

static nw_cycle timer_step(struct nw_module *module, nw_cycle now)
{
    return now + timer_fire(&NW_SELF(module, struct worker)->work, now);
}

static nw_cycle stage_step(struct nw_module *module, nw_cycle now)
{
    struct worker *stage = NW_SELF(module, struct worker);
    bool is_first = !stage->in.in.link, is_last = !stage->out.out.link;
    if (now < stage->free_at)
        return stage->free_at;
    if ((!is_first && !nw_ready(&stage->in, now)) || (!is_last && !nw_can_send(&stage->out, now)))
        return NW_NEVER;

    uint64_t *token = is_first ? memset(nw_new(module, uint64_t), 0, sizeof(*token)) : nw_take(&stage->in, now);
    stage->free_at = now + stage_serve(&stage->work, now, token);
    if (is_last)
        nw_delete(module, token);
    else
        nw_send(&stage->out, token, now);
    return is_first ? stage->free_at : nw_busy_until(&stage->in, stage->free_at);
}

static const struct nw_class timer_class = {
    .name = "timer",
    .size = sizeof(struct worker),
    .setup = worker_setup,
    .step = timer_step,
};

static const struct nw_class stage_class = {
    .name = "stage",
    .size = sizeof(struct worker),
    .setup = worker_setup,
    .step = stage_step,
    .ports = NW_PORTS(NW_OPTIONAL_PORT(struct worker, in, token, "Tokens to change."),
                      NW_OPTIONAL_PORT(struct worker, out, token, "Changed tokens.")),
};

static void declare_modules(struct nw_netlist *netlist, const struct nw_class *class, unsigned long module_count)
{
    const struct nw_clock_spec *clock =
        nw_clock(netlist, "main", nw_value_format(NW_PS_PER_SECOND / CYCLE_PS, NW_HERTZ).text);
    for (unsigned long i = 0; i < module_count; i++) {
        char path[32], from[32], to[32];
        snprintf(path, sizeof(path), "m%lu", i);
        snprintf(from, sizeof(from), "m%lu.out", i - 1);
        snprintf(to, sizeof(to), "m%lu.in", i);
        nw_add(netlist, class, path, clock, "");
        if (class == &stage_class && i)
            nw_connect(netlist, from, to, 1, QUEUE_DEPTH);
    }
}

static void measure_run(struct nw_loop *loop, struct nw_sim *sim)
{
    clock_t start = clock();
    nw_loop_run(loop, sim);
    clock_t elapsed = clock() - start;
    struct work total = {};
    NW_EACH (module, &sim->modules)
        work_add(&total, &NW_SELF(*module, struct worker)->work);
    work_print(&total, elapsed);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    struct nw_netlist *netlist = nw_netlist_new();
    declare_modules(netlist, strcmp(argv[1], "timers") != 0 ? &stage_class : &timer_class,
                    strtoul(argv[2], nullptr, 10));
    struct nw_sim *sim = nw_sim_new(netlist, 0);
    struct nw_loop *loop = nw_loop_new();
    bool built = sim && loop;
    fputs(netlist->error.text, stderr);
    nw_netlist_free(netlist);
    if (built) {
        sim->time_limit = (strtoull(argv[3], nullptr, 10) - 1) * CYCLE_PS;
        measure_run(loop, sim);
    }
    nw_loop_free(loop);
    nw_sim_free(sim);
    return built ? EXIT_SUCCESS : EXIT_FAILURE;
}
