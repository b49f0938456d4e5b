/* What a shared object defines so that --plugin can register its classes. */
#pragma once

#include "model/engine/class.h"
#include "npuwave_interface.h"

/* Every version reads `interface` before anything else, so it stays first. */
struct nw_plugin {
    const char *interface;                 /* NPUWAVE_INTERFACE, as its headers had it */
    const struct nw_class *const *classes; /* null-terminated */
};

/* Once in a plugin, with the address of each of its classes. */
#define NW_PLUGIN(...)                     \
    __attribute__((visibility("default"))) \
    const struct nw_plugin nw_plugin = {NPUWAVE_INTERFACE, (const struct nw_class *const[]){__VA_ARGS__, nullptr}}
