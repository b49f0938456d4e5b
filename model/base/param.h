/* The declaration of a parameter (kind, unit, range and default), and the parsing of its values. */
#pragma once

#include "model/base/value.h"

enum nw_param_kind { NW_NUMBER, NW_SWITCH, NW_CHOICE, NW_TEXT };

struct nw_param {
    const char *name, *help;
    const char *default_text; /* as a user would write it; null if a value is required */
    enum nw_param_kind kind;
    enum nw_unit unit;
    uint64_t min, max;
    const char *const *choices; /* null-terminated */
    size_t offset, size;
};

/* Iterates over a descriptor's ports, params or stats. */
#define NW_EACH_DECLARED(item, list) for (typeof(*(list)) *item = (list); item && item->name; item++)

/* Parses `text` as a value of `param`: a number, a switch as 0 or 1, or a choice's index. */
bool nw_param_parse(const struct nw_param *param, const char *text, uint64_t hz, uint64_t *value,
                    struct nw_error *error);

/* Finds the index of `text` in the null-terminated `names`, ignoring case. */
[[nodiscard]] bool nw_choice_parse(const char *text, const char *const *names, uint64_t *index, struct nw_error *error);
