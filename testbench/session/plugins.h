/* Shared objects that add module classes to the class registry. */
#pragma once

#include "model/engine/class.h"

struct plugin {
    const char *path; /* as the user gave it */
    int64_t checksum; /* of the file, at load time */
    void *handle;
    const struct nw_class *const *classes; /* null-terminated */
};

/* Zero-initialize it. */
struct plugins {
    NW_VEC(struct plugin) loaded;
    NW_VEC(const struct nw_class *) classes; /* the built-in classes, then the plugins', then null */
};

/* `path` must outlive `plugins`. Loading the same file again has no effect. */
[[nodiscard]] bool plugins_load(struct plugins *plugins, const char *path, struct nw_error *error);
/* Call only after freeing every netlist and simulation that uses a plugin's class. */
void plugins_release(struct plugins *plugins);

/* Every class that a netlist may instantiate, null-terminated. `plugins` may be null. */
const struct nw_class *const *plugins_get_classes(const struct plugins *plugins);
