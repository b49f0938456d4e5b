#include "testbench/output/operation_print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"

#define REGISTER_CALL_NAME(constant, name, signature) "reg." #name,

static bool is_register_level(const struct operation *operation)
{
    return operation >= operation_get_register(0);
}

const char *operation_get_name(const struct operation *operation)
{
    static const char *const register_calls[] = {EACH_REGISTER_OP(REGISTER_CALL_NAME)};
    if (is_register_level(operation))
        return register_calls[operation - operation_get_register(0)];
    return operation->forms ? opcode_names[operation - operation_table] : nullptr;
}

static void print_call(const struct operation *operation, FILE *stream)
{
    const char *signature = operation->signature;
    fputs(operation_get_name(operation), stream);
    if (!signature)
        return;
    if (*signature == ROLE_BLOCK_LIST) {
        fputs("(dst_blocks, a_blocks, dtype)", stream);
        return;
    }
    fputs("(dst", stream);
    char source = 'a';
    for (const char *role = signature + 1; *role && *role != ROLE_ACCUMULATOR; role++) {
        const char *name = *role == ROLE_SCALAR          ? "value"
                           : *role == ROLE_RELATION      ? "relation"
                           : *role == ROLE_PATTERN       ? "pattern"
                           : *role == ROLE_SECOND_RESULT ? "dst2"
                           : *role == ROLE_QUEUES        ? "queues, lengths"
                                                         : nullptr;
        fprintf(stream, ", %s", name ? name : (char[]){source++, 0});
    }
    ptrdiff_t op = operation - operation_table;
    fputs(op == OP_VMERGE ? ", dtype)" : op == OP_VCAST ? ", n, to, from)" : ", n, dtype)", stream);
}

static void print_instruction_sets(unsigned sets, FILE *stream)
{
    for (enum instruction_set set = 0; set < ISA_COUNT; set++)
        if (sets >> set & 1)
            fprintf(stream, "%s%s", instruction_set_names[set], sets >> set >> 1 ? ", " : "");
}

/* Prints "b16" for all types of 16 bits, if `types` consists of such groups and includes a type that only moves. */
static void print_source_types(dtype_set types, FILE *stream)
{
    dtype_set by_size[sizeof(uint64_t) + 1] = {}, whole_groups = 0;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        by_size[dtype_get_bytes(dtype)] |= 1U << dtype;
    for (size_t size = 1; size < NW_LENGTH(by_size); size++)
        whole_groups |= by_size[size] & types ? by_size[size] : 0;
    if (types != whole_groups || !(types & by_size[1])) {
        operation_print_dtypes(types, stream);
        return;
    }
    for (size_t size = 1; size < NW_LENGTH(by_size); size++)
        if (by_size[size] & types)
            fprintf(stream, "%sb%zu", size > 1 ? ", " : "", 8 * size);
}

static void print_types(const struct operation_form *form, FILE *stream)
{
    if (form->use)
        fprintf(stream, "%s: ", form->use);
    print_source_types(form->sources, stream);
    fputs(form->results ? " to " : "", stream);
    operation_print_dtypes(form->results, stream);
    fputs(form->only_equality ? " (only ==)" : "", stream);
    for (enum rounding mode = 0; mode < ROUND_COUNT; mode++)
        if (form->roundings >> mode & 1)
            fprintf(stream, "%s%s%s", form->roundings & ((1U << mode) - 1) ? ", " : " (also ", rounding_names[mode],
                    form->roundings >> mode >> 1 ? "" : ")");
    if (form->alignment)
        fprintf(stream, "; aligned to %u %s", form->alignment,
                !form->aligns_elements ? "B"
                : form->alignment > 1  ? "elements"
                                       : "element");
    if (form->max_count)
        fprintf(stream, "; count at most %u", form->max_count);
}

static void print_rate(const struct operation *operation, const struct operation_form *form, FILE *stream)
{
    static const char *const origin_names[] = {"assumed", "published", "fitted"};
    struct operation_rate rate = form->rate;
    if (form->parameter || operation->parameters)
        fprintf(stream, "set by %s", form->parameter ? form->parameter : operation->parameters);
    if (!rate.amount)
        return;
    fprintf(stream, "%u %s", rate.amount, rate.counts_bytes ? "B" : "elements");
    if (rate.cycles == 1)
        fputs(" a cycle", stream);
    else
        fprintf(stream, " in %u cycles", rate.cycles);
    fprintf(stream, ", %s%s%s", origin_names[rate.origin], rate.is_emulated ? ", emulated" : "",
            form->issues_alone ? ", issues alone" : "");
}

/* `separators` come before the instruction sets, the types and the rate of a form, and after it. */
static void print_forms(const struct operation *operation, const char *const separators[4], FILE *stream)
{
    for (const struct operation_form *form = operation_get_forms(operation); form->instruction_sets; form++) {
        unsigned sets = form->instruction_sets & (is_register_level(operation) ? ON_950 : UINT8_MAX);
        if (!sets || (!is_register_level(operation) && form->use && !strcmp(form->use, "unpaired")))
            continue;
        fputs(separators[0], stream);
        print_instruction_sets(sets, stream);
        fputs(separators[1], stream);
        print_types(form, stream);
        fputs(separators[2], stream);
        print_rate(operation, form, stream);
        fputs(separators[3], stream);
    }
}

static void print_limits(const struct operation *operation, const char *prefix, FILE *stream)
{
    static const char *const port_names[] = {"arithmetic", "load", "store"};
    for (const struct operation_field *field = operation->fields; field && field->name; field++) {
        fprintf(stream, "%sField %s: %" PRId64 " to %" PRId64 "%s%s on ", prefix, field->name, field->min, field->max,
                field->unit ? " " : "", field->unit ? field->unit : "");
        print_instruction_sets(field->instruction_sets, stream);
        fputc('\n', stream);
    }
    for (size_t i = 0; i < NW_LENGTH(operation->alignments); i++)
        if (operation->alignments[i])
            fprintf(stream, "%sAlignment of %s: %u B\n", prefix, i ? (char[]){(char)('a' + i - 1), 0} : "the result",
                    operation->alignments[i]);
    for (const char *const *mode = operation->modes; mode && *mode; mode++)
        fprintf(stream, "%s%s%s%s", mode == operation->modes ? prefix : "", mode == operation->modes ? "Modes: " : "",
                *mode, mode[1] ? ", " : "\n");
    if (operation_get_latency(operation))
        fprintf(stream, "%sOn ascend950: a latency of %u cycles (assumed); issues on %s %s port%s\n", prefix,
                operation_get_latency(operation), operation->issues_alone ? "one" : "either",
                port_names[operation->port], operation->flushes_subnormals ? "; flushes subnormals" : "");
}

static void print_summary(const struct operation *operation, FILE *stream)
{
    fprintf(stream, "%s.", operation->help);
    if (operation->vendor_name)
        fprintf(stream, " In Ascend C%s: %s.", is_register_level(operation) ? "'s Reg" : "", operation->vendor_name);
    fputs("\n\n", stream);
}

void operation_print(const struct operation *operation, FILE *stream)
{
    print_call(operation, stream);
    fputs(is_register_level(operation) ? ", a register-level operation\n\n" : ", an operation\n\n", stream);
    print_summary(operation, stream);
    fputs("Types and rates, by instruction set:\n", stream);
    print_forms(operation, (const char *[]){"  ", ": ", "\n      ", "\n"}, stream);
    fputc('\n', stream);
    print_limits(operation, "", stream);
}

bool operation_has_parameters(const struct operation *operation)
{
    return operation->parameters || operation_get_forms(operation)->parameter;
}

/* Whether `names` has "class.parameter". */
static bool is_named(const char *names, const struct nw_class *class, const struct nw_param *param)
{
    char name[NW_MAX_PATH_LENGTH];
    int length = snprintf(name, sizeof(name), "%s.%s", class->name, param->name);
    const char *match = names ? strstr(names, name) : nullptr;
    return match && (!match[length] || match[length] == ',');
}

static bool has_rate_in(const struct operation *operation, const struct nw_class *class, const struct nw_param *param)
{
    bool is_found = is_named(operation->parameters, class, param);
    for (const struct operation_form *form = operation_get_forms(operation); form->instruction_sets; form++)
        is_found |= is_named(form->parameter, class, param);
    return is_found;
}

void operation_print_parameters(const struct operation *operation, const struct nw_netlist *netlist, FILE *stream)
{
    NW_VEC(char *) lines = {}; /* the cores of a chip repeat them */
    for (size_t i = 0; i < netlist->instances.count; i++) {
        const struct nw_instance *instance = netlist->instances.at[i];
        NW_EACH_DECLARED (param, instance->class->params) {
            struct nw_raw_value input = instance->settings[param - instance->class->params].input;
            if (!has_rate_in(operation, instance->class, param))
                continue;
            const char *last_dot = strrchr(instance->path, '.');
            char *line = nw_format("  %s%s.%s = %s (%s)\n", last_dot ? "*" : "", last_dot ? last_dot : instance->path,
                                   param->name, input.text ? input.text : param->default_text,
                                   input.text ? nw_origin_names[input.origin] : "default");
            size_t index = 0;
            while (index < lines.count && strcmp(lines.at[index], line) != 0)
                index++;
            if (index == lines.count)
                nw_push(&lines, line);
            else
                free(line);
        }
    }
    for (size_t i = 0; i < lines.count; i++) {
        fputs(lines.at[i], stream);
        free(lines.at[i]);
    }
    free(lines.at);
}

void operations_print_reference(FILE *stream)
{
    fputs("\n# Operations\n\nThe launcher's `instruction_set` selects the rows that apply. A rate in bytes is of the "
          "wider type.\nThe fields of a vector operation limit a call with `repeats`. An emulated operation is a "
          "sequence of instructions.\n`npuwave describe` also shows each chip's values of the parameters that a row "
          "names.\n",
          stream);
    for (const struct operation *operation = operation_table; operation < operation_table + OPERATION_COUNT;
         operation++) {
        if (operation == operation_get_register(0))
            fputs("\n# Register-level operations\n\nOnly ascend950 has [these](registers.md). `b16` is every type of "
                  "16 bits, and `b8` includes pairs of 4-bit elements.\nA row with a mode applies to that mode. A row "
                  "marked `unpaired` applies unless the call has the option `paired`.\n",
                  stream);
        if (!operation_get_name(operation))
            continue;
        fprintf(stream, "\n## %s\n\n`", operation_get_name(operation));
        print_call(operation, stream);
        fputs("`: ", stream);
        print_summary(operation, stream);
        fputs("| Instruction set | Types | Rate |\n|---|---|---|\n", stream);
        print_forms(operation, (const char *[]){"| ", " | ", " | ", " |\n"}, stream);
        fputs(operation->fields || operation_get_latency(operation) ? "\n" : "", stream);
        print_limits(operation, "- ", stream);
    }
}
