#include "model/base/param.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

bool nw_choice_parse(const char *text, const char *const *names, uint64_t *index, struct nw_error *error)
{
    for (size_t i = 0; names[i]; i++) {
        if (!strcasecmp(text, names[i])) {
            *index = i;
            return true;
        }
    }
    char name_list[512] = "";
    for (size_t i = 0; names[i]; i++) {
        size_t length = strlen(name_list);
        snprintf(name_list + length, sizeof(name_list) - length, "%s%s", i ? ", " : "", names[i]);
    }
    return nw_fail(error, "'%s' is not one of %s", text, name_list);
}

bool nw_param_parse(const struct nw_param *param, const char *text, uint64_t hz, uint64_t *value,
                    struct nw_error *error)
{
    bool enabled = false;
    switch (param->kind) {
    case NW_NUMBER:
        if (!nw_value_parse(text, param->unit, hz, value, error))
            return false;
        return (*value >= param->min && *value <= param->max) ||
               nw_fail(error, "'%s' is outside the range %s to %s", text, nw_value_format(param->min, param->unit).text,
                       nw_value_format(param->max, param->unit).text);
    case NW_SWITCH:
        if (!nw_switch_parse(text, &enabled, error))
            return false;
        break;
    case NW_CHOICE:
        return nw_choice_parse(text, param->choices, value, error);
    case NW_TEXT:
        break;
    }
    *value = enabled;
    return true;
}
