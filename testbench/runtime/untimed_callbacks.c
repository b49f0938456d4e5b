#include "testbench/runtime/untimed_callbacks.h"

#include <string.h>

#include "testbench/session/plugins.h"

static bool is_plugin_class(const struct plugins *plugins, const struct nw_class *class)
{
    NW_EACH (plugin, &plugins->loaded)
        for (const struct nw_class *const *candidate = plugin->classes; *candidate; candidate++)
            if (*candidate == class)
                return true;
    return false;
}

bool check_untimed_callbacks(struct nw_runtime *runtime)
{
    const struct plugins *plugins = runtime->session.options->plugins;
    if (!plugins || !plugins->loaded.count)
        return true;
    NW_EACH (link, &runtime->session.sim->links) {
        const struct nw_module *module = (*link)->ends.receiver;
        const char *protocol = (*link)->ends.protocol->name;
        if (!module->class->untimed && (!strcmp(protocol, "mem_req") || !strcmp(protocol, "mem")) &&
            is_plugin_class(plugins, module->class))
            return fail_invalid(runtime,
                                "the host cannot reach memory through %s: its class %s receives commands but has no "
                                "`untimed` callback; add one that calls mem_pass (see docs/modules.md)",
                                module->path, module->class->name);
    }
    return true;
}
