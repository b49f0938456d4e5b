/* Probes let tracing and checking observe modules that know nothing of them. */
#pragma once

#include "model/engine/module.h"

/* The topic defines the type of `event`, which is valid only during the call. */
typedef void nw_listener_fn(void *context, const struct nw_module *source, const void *event);

struct nw_listener {
    nw_listener_fn *callback;
    void *context;
    struct nw_listener *next;
};

struct nw_probe {
    struct nw_listener *listeners;
};

static inline bool nw_has_listeners(const struct nw_probe *probe)
{
    return probe->listeners != nullptr;
}

static inline void nw_fire_probe(const struct nw_module *source, const struct nw_probe *probe, const void *event)
{
    for (const struct nw_listener *listener = probe->listeners; listener; listener = listener->next)
        listener->callback(listener->context, source, event);
}

/* Subscribes to every probe of `topic` in the simulation. */
void nw_add_listener(struct nw_sim *sim, const struct nw_topic *topic, nw_listener_fn *callback, void *context);
/* Ends every subscription that has this context. */
void nw_remove_listeners(struct nw_sim *sim, const void *context);

bool nw_class_has_probe(const struct nw_class *class, const struct nw_topic *topic);

/* Every send and take on every link, as a struct nw_link_event. */
extern const struct nw_topic nw_link_topic;
