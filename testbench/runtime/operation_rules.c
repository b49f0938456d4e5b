#include "testbench/runtime/operation_rules.h"

#include <stdlib.h>

[[gnu::cold]] static void fail_missing_form(struct nw_runtime *runtime, enum opcode op, const char *use,
                                            enum dtype source, enum dtype result)
{
    bool converts = source != result || op == OP_VCAST;
    dtype_set same_types = 0, sources = 0, results = 0;
    for (enum dtype from = 0; from < DTYPE_COUNT; from++) {
        for (enum dtype to = 0; to < DTYPE_COUNT; to++) {
            dtype_set exists = operation_find_form(runtime->instruction_set, op, use, from, to) != nullptr;
            same_types |= (exists && from == to) << from;
            sources |= exists << from;
            results |= (exists && from == source) << to;
        }
    }
    char text[512] = "";
    FILE *stream = fmemopen(text, sizeof(text) - 1, "w");
    if (!stream)
        abort();
    if (!sources) {
        fprintf(stream, "%s does not exist in the instruction set %s", opcode_names[op],
                instruction_set_names[runtime->instruction_set]);
    } else {
        fprintf(stream, "%s on %s does not take %s", opcode_names[op], runtime->session.chip_name, dtype_names[source]);
        if (converts)
            fprintf(stream, " to %s", dtype_names[result]);
        if (results)
            fprintf(stream, "; from %s it gives ", dtype_names[source]);
        else
            fputs("; it takes ", stream);
        operation_print_dtypes(results ? results : converts || !same_types ? sources : same_types, stream);
    }
    fclose(stream);
    fail_illegal(runtime, "%s", text);
}

const struct operation_form *require_form(struct nw_runtime *runtime, enum opcode op, const char *use,
                                          enum dtype source, enum dtype result)
{
    const struct operation_form *form = operation_find_form(runtime->instruction_set, op, use, source, result);
    if (!form)
        fail_missing_form(runtime, op, use, source, result);
    return form;
}

bool check_field(struct nw_runtime *runtime, enum opcode op, const char *field_name, const char *argument,
                 uint64_t value)
{
    const struct operation_field *field = operation_find_field(runtime->instruction_set, op, field_name);
    if (!field || value <= (uint64_t)field->max)
        return true;
    nw_report(runtime->session.sim, get_field_overflow_kind(runtime), runtime->site, 0,
              "%s of %s is %" PRIu64 "%s%s, but its field holds at most %" PRId64, argument, opcode_names[op], value,
              field->unit ? " " : "", field->unit ? field->unit : "", field->max);
    return !runtime->frontend.is_field_overflow_error || end_run(runtime);
}
