#include "model/engine/module.h"

#include <string.h>

int nw_get_parent_path_length(const struct nw_module *module)
{
    const char *dot = strrchr(module->path, '.');
    return (int)(dot ? (size_t)(dot - module->path) : strlen(module->path));
}

uint64_t nw_get_param(const struct nw_module *module, const char *name)
{
    const struct nw_param *param = module->class->params;
    while (strcmp(param->name, name) != 0)
        param++;
    const void *field = (const char *)module + param->offset;
    if (param->kind == NW_SWITCH)
        return *(const bool *)field;
    return param->size == sizeof(uint32_t) ? *(const uint32_t *)field : *(const uint64_t *)field;
}

uint64_t nw_get_zero_pipeline_length(const struct nw_module *, const void *)
{
    return 0;
}

bool nw_has_param(const struct nw_module *module, const char *name)
{
    NW_EACH_DECLARED (param, module->class->params)
        if (!strcmp(param->name, name))
            return true;
    return false;
}

bool nw_has_same_params(const struct nw_module *a, const struct nw_module *b)
{
    NW_EACH_DECLARED (param, a->class->params) {
        const void *a_field = (const char *)a + param->offset, *b_field = (const char *)b + param->offset;
        if (param->kind == NW_TEXT ? strcmp(*(const char *const *)a_field, *(const char *const *)b_field) != 0
                                   : memcmp(a_field, b_field, param->size) != 0)
            return false;
    }
    return a->clock == b->clock;
}
