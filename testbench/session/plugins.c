#include "testbench/session/plugins.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/engine/module.h"
#include "model/engine/netlist.h"
#include "model/engine/plugin.h"
#include "testbench/session/checksum.h"
#include "testbench/session/class_registry.h"

const struct nw_class *const *plugins_get_classes(const struct plugins *plugins)
{
    return plugins && plugins->classes.count ? plugins->classes.at : builtin_classes;
}

/* dlopen would crash on a truncated file, and block on a FIFO. */
static bool check_file(const char *path, struct nw_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return nw_fail(error, "it is not a regular file");
    FILE *file = fopen(path, "re");
    if (!file)
        return nw_fail(error, "%s", strerror(errno));
    ElfW(Ehdr) header;
    bool is_elf = fread(&header, sizeof(header), 1, file) && !memcmp(header.e_ident, ELFMAG, SELFMAG);
    fclose(file);
    if (!is_elf || header.e_type != ET_DYN)
        return nw_fail(error, "it is not a shared object; build one with cc -shared -fPIC");
    return header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize <= (uint64_t)status.st_size ||
           nw_fail(error, "the file is truncated");
}

/* Sets plugin->classes on success. */
static bool open_shared_object(struct plugin *plugin, struct nw_error *error)
{
    /* Without a '/', dlopen would search the library path. */
    char *path = nw_format("%s%s", strchr(plugin->path, '/') ? "" : "./", plugin->path);
    plugin->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
    if (!plugin->handle)
        return nw_fail(error, "%s\nA plugin may use model/engine and model/protocol of npuwave " NPUWAVE_INTERFACE ".",
                       dlerror());
    const struct nw_plugin *entry = dlsym(plugin->handle, "nw_plugin");
    if (!entry)
        return nw_fail(error, "it exports no classes; add NW_PLUGIN(&your_class); from model/engine/plugin.h");
    if (strcmp(entry->interface, NPUWAVE_INTERFACE) != 0)
        return nw_fail(error, "it was built for npuwave %s, and this is " NPUWAVE_INTERFACE "; rebuild it",
                       entry->interface);
    plugin->classes = entry->classes;
    return true;
}

/* Whether a class before `end`, which may be null, is named `name`. */
static bool has_class_named(const struct nw_class *const *classes, const struct nw_class *const *end, const char *name)
{
    for (; classes != end && *classes; classes++)
        if (!strcmp((*classes)->name, name))
            return true;
    return false;
}

static bool check_class(const struct nw_class *class, struct nw_error *error)
{
    const char *name = class->name;
    if (!name || !*name || name[strspn(name, NW_NAME_CHARACTERS)])
        return nw_fail(error, "a class needs a .name of letters, digits and '_', not '%s'", name ? name : "");
    if (!class->help || !class->step)
        return nw_fail(error, "the class '%s' has no %s", name, class->help ? ".step" : ".help");
    return class->size >= sizeof(struct nw_module) ||
           nw_fail(error, "the .size of the class '%s' must be the size of its state struct", name);
}

static bool check_classes(const struct plugins *plugins, const struct plugin *plugin, struct nw_error *error)
{
    for (const struct nw_class *const *class = plugin->classes; *class; class++) {
        if (!check_class(*class, error))
            return false;
        const char *name = (*class)->name,
                   *owner = has_class_named(builtin_classes, nullptr, name) ? "npuwave" : nullptr;
        if (has_class_named(plugin->classes, class, name))
            owner = "this plugin";
        NW_EACH (loaded_plugin, &plugins->loaded)
            if (has_class_named(loaded_plugin->classes, nullptr, name))
                owner = loaded_plugin->path;
        if (owner)
            return nw_fail(error, "%s already has a class named '%s'; choose another .name", owner, name);
    }
    return true;
}

static void append_classes(struct plugins *plugins, const struct nw_class *const *classes)
{
    plugins->classes.count -= plugins->classes.count > 0; /* overwrite the terminator */
    do
        nw_push(&plugins->classes, *classes);
    while (*classes++);
}

static bool is_loaded(const struct plugins *plugins, const void *handle)
{
    NW_EACH (plugin, &plugins->loaded)
        if (plugin->handle == handle)
            return true;
    return false;
}

bool plugins_load(struct plugins *plugins, const char *path, struct nw_error *error)
{
    struct plugin plugin = {.path = path, .checksum = compute_file_checksum(path)};
    struct nw_error cause = {};
    if (check_file(path, &cause))
        open_shared_object(&plugin, &cause);
    if (plugin.classes && !is_loaded(plugins, plugin.handle) && check_classes(plugins, &plugin, &cause)) {
        if (!plugins->loaded.count)
            append_classes(plugins, builtin_classes);
        append_classes(plugins, plugin.classes);
        nw_push(&plugins->loaded, plugin);
    } else if (plugin.handle) {
        dlclose(plugin.handle);
    }
    return !nw_has_error(&cause) || nw_fail(error, "cannot load %s: %s", path, cause.text);
}

void plugins_release(struct plugins *plugins)
{
    NW_EACH (plugin, &plugins->loaded)
        dlclose(plugin->handle);
    free(plugins->loaded.at);
    free(plugins->classes.at);
}
