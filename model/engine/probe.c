#include "model/engine/probe.h"

#include "model/engine/signals.h"
#include "model/engine/sim.h"

const struct nw_topic nw_link_topic = {"link"};
const struct nw_topic nw_signal_topic = {"signal"};

static void attach_listener(struct nw_sim *sim, struct nw_probe *probe, nw_listener_fn *callback, void *context)
{
    struct nw_listener *listener = nw_arena_alloc(&sim->arena, 1, sizeof(*listener));
    *listener = (struct nw_listener){callback, context, probe->listeners};
    probe->listeners = listener;
}

void nw_add_listener(struct nw_sim *sim, const struct nw_topic *topic, nw_listener_fn *callback, void *context)
{
    if (topic == &nw_signal_topic)
        attach_listener(sim, &sim->signal_probe, callback, context);
    if (topic == &nw_link_topic) {
        attach_listener(sim, &sim->link_probe, callback, context);
        NW_EACH (link, &sim->links)
            nw_link_watch(*link);
    }
    NW_EACH (module, &sim->modules)
        for (const struct nw_probe_point *point = (*module)->class->probes; point && point->topic; point++)
            if (point->topic == topic)
                attach_listener(sim, (struct nw_probe *)((char *)*module + point->offset), callback, context);
}

static void detach_listeners(struct nw_probe *probe, const void *context)
{
    for (struct nw_listener **link = &probe->listeners; *link;) {
        if ((*link)->context == context)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

void nw_remove_listeners(struct nw_sim *sim, const void *context)
{
    detach_listeners(&sim->link_probe, context);
    detach_listeners(&sim->signal_probe, context);
    NW_EACH (module, &sim->modules)
        for (const struct nw_probe_point *point = (*module)->class->probes; point && point->topic; point++)
            detach_listeners((struct nw_probe *)((char *)*module + point->offset), context);
}

void nw_report_signal(const struct nw_module *module, uint64_t signal, uint64_t value, nw_cycle start, nw_cycle cycles)
{
    nw_time end = cycles == NW_NEVER ? NW_NEVER : nw_time_of(module, start + nw_max(cycles, 1));
    nw_fire_probe(
        module, &module->sim->signal_probe,
        &(struct nw_signal_event){(uint32_t)signal, (uint32_t)(signal >> 32), value, nw_time_of(module, start), end});
}

bool nw_class_has_probe(const struct nw_class *class, const struct nw_topic *topic)
{
    for (const struct nw_probe_point *point = class->probes; point && point->topic; point++)
        if (point->topic == topic)
            return true;
    return false;
}
