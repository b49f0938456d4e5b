#include "model/energy/meter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool energy_is_selected(const char *selector, const struct nw_module *module)
{
    /* The first characters reject most of a chip's thousands of modules without a call. */
    if (selector[0] == module->class->name[0] && !strcmp(selector, module->class->name))
        return true;
    bool starts_with_wildcard = selector[0] == '*' || selector[0] == '?' || selector[0] == '[';
    return (starts_with_wildcard || selector[0] == module->path[0]) && !fnmatch(selector, module->path, 0);
}

bool energy_select_modules(struct energy_meter *meter, struct nw_error *error)
{
    NW_EACH (module, &meter->base.sim->modules) {
        if (!energy_is_selected(meter->selector, *module))
            continue;
        if (meter->charged.count && meter->charged.at[0]->class != (*module)->class)
            return nw_fail(error, "modules is '%s', which selects the classes %s and %s; it must select one",
                           meter->selector, meter->charged.at[0]->class->name, (*module)->class->name);
        nw_push(&meter->charged, *module);
    }
    return true;
}

void energy_release_meter(struct nw_module *module)
{
    free(NW_SELF(module, struct energy_meter)->charged.at);
}

const struct nw_stat *energy_find_stat(const struct nw_class *class, const char *name)
{
    NW_EACH_DECLARED (stat, class->stats)
        if (!strcmp(stat->name, name))
            return stat;
    return nullptr;
}
