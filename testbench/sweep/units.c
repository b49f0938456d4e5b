#include "testbench/sweep/units.h"

#include <string.h>

bool has_class_prefix(const char *name, const struct nw_class *class)
{
    size_t length = strlen(class->name);
    return !strncmp(name, class->name, length) && strrchr(name, '.') == name + length;
}

/* A `name` with an instance path has a unit only if all parameters of that name have the same one. */
static enum nw_unit find_declared_unit(const char *name, const struct plugins *plugins)
{
    const char *dot = strrchr(name, '.');
    uint64_t units = 0;
    for (const struct nw_class *const *class = plugins_get_classes(plugins); dot && *class; class++) {
        NW_EACH_DECLARED (param, (*class)->params) {
            if (strcmp(param->name, dot + 1) != 0)
                continue;
            if (has_class_prefix(name, *class))
                return param->unit;
            units |= nw_bit(param->unit);
        }
    }
    return units && !(units & (units - 1)) ? (enum nw_unit)nw_find_lowest_bit(units) : NW_COUNT;
}

json_t *axis_parse_numbers(const struct axis *axis, const struct plugins *plugins, enum nw_unit *common_unit)
{
    enum nw_unit default_unit = find_declared_unit(axis->name, plugins), unit = NW_COUNT;
    NW_EACH (text, &axis->values) {
        enum nw_unit value_unit = nw_value_detect_unit(*text) == NW_COUNT ? default_unit : nw_value_detect_unit(*text);
        if (value_unit != NW_COUNT && unit != NW_COUNT && value_unit != unit)
            return nullptr;
        unit = value_unit == NW_COUNT ? unit : value_unit;
    }
    json_t *numbers = json_object();
    NW_EACH (text, &axis->values) {
        uint64_t value;
        if (nw_value_parse(*text, unit, 0, &value, &(struct nw_error){}))
            json_object_set_new(numbers, *text, json_real((double)value));
    }
    *common_unit = unit;
    return numbers;
}
