#include "testbench/session/warnings.h"

#include "model/base/json.h"
#include "model/lua/sandbox/sandbox.h"

static void print_warning(const char *warning)
{
    fprintf(stderr, "npuwave: warning: %s\n", warning);
}

void warnings_emit(const struct nw_sandbox *sandbox, json_t *collected)
{
    NW_EACH (warning, &sandbox->warnings) {
        if (collected)
            json_array_append_new(collected, json_create_sanitized_string(*warning));
        else
            print_warning(*warning);
    }
}

void warnings_print_new(const json_t *collected, json_t *printed)
{
    size_t index;
    json_t *warning;
    json_array_foreach (collected, index, warning) {
        if (!json_object_get(printed, json_string_value(warning)))
            print_warning(json_string_value(warning));
        json_object_set_new(printed, json_string_value(warning), json_true());
    }
}
