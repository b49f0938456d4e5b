/* A netlist's structure, as Lua. */
#include "testbench/output/netlist_print.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static void print_string(const char *text, FILE *stream)
{
    fputc('"', stream);
    for (const unsigned char *cursor = (const unsigned char *)text; *cursor; cursor++) {
        if (iscntrl(*cursor))
            fprintf(stream, "\\%03d", *cursor);
        else
            fprintf(stream, "%s%c", *cursor == '"' || *cursor == '\\' ? "\\" : "", *cursor);
    }
    fputc('"', stream);
}

/* Whether `text` is a Lua literal that converts back to the same text. */
static bool is_literal(const char *text)
{
    constexpr int MAX_EXACT_DIGITS = 18;
    size_t digits = strspn(text, "0123456789");
    bool integer = digits && digits <= MAX_EXACT_DIGITS && !text[digits] && (text[0] != '0' || digits == 1);
    return integer || !strcmp(text, "true") || !strcmp(text, "false");
}

static void print_annotated_value(struct nw_raw_value given, FILE *stream)
{
    bool annotated = given.origin != NW_ASSUMED || given.source;
    if (annotated)
        fprintf(stream, "%s(", nw_origin_names[given.origin]);
    if (is_literal(given.text))
        fputs(given.text, stream);
    else
        print_string(given.text, stream);
    if (given.source) {
        fputs(", ", stream);
        print_string(given.source, stream);
    }
    fputs(annotated ? ")" : "", stream);
}

static void print_key(const char *name, FILE *stream)
{
    static const char *const keywords[] = {"and",      "break",  "do",   "else", "elseif", "end",  "false", "for",
                                           "function", "goto",   "if",   "in",   "local",  "nil",  "not",   "or",
                                           "repeat",   "return", "then", "true", "until",  "while"};
    bool reserved = false;
    for (size_t i = 0; i < NW_LENGTH(keywords); i++)
        reserved |= !strcmp(name, keywords[i]);
    fprintf(stream, reserved ? "[\"%s\"] = " : "%s = ", name);
}

static void print_instance(const struct nw_instance *instance, FILE *stream)
{
    fprintf(stream, "add(\"%s\", \"%s\", {", instance->class->name, instance->path);
    bool first = true;
    NW_EACH_DECLARED (param, instance->class->params) {
        struct nw_raw_value given = instance->settings[param - instance->class->params].input;
        if (!given.text)
            continue;
        fputs(first ? " " : ", ", stream);
        print_key(param->name, stream);
        print_annotated_value(given, stream);
        first = false;
    }
    fprintf(stream, "%s}, \"%s\")\n", first ? "" : " ", instance->clock->name);
}

static void print_link_option(struct nw_raw_value given, uint32_t value, FILE *stream)
{
    if (given.text)
        print_annotated_value(given, stream);
    else
        fprintf(stream, "%" PRIu32, value);
}

static void print_link(const struct nw_wire *wire, FILE *stream)
{
    fprintf(stream, "connect(\"%s.%s\", \"%s.%s\", { latency = ", wire->from.instance->path, wire->from.label,
            wire->to.instance->path, wire->to.label);
    print_link_option(wire->latency_input, wire->latency, stream);
    fputs(", depth = ", stream);
    print_link_option(wire->depth_input, wire->depth, stream);
    fputs(" })\n", stream);
}

void netlist_print_flat(const struct nw_netlist *netlist, FILE *stream)
{
    fprintf(stream, "-- A flat netlist of %zu instances and %zu links.\n", netlist->instances.count,
            netlist->wires.count);
    NW_EACH (clock, &netlist->clocks) {
        fprintf(stream, "clock(\"%s\", ", (*clock)->name);
        print_annotated_value((*clock)->frequency.input, stream);
        fputs(")\n", stream);
    }
    fputc('\n', stream);
    NW_EACH (instance, &netlist->instances)
        print_instance(*instance, stream);
    fputc('\n', stream);
    NW_EACH (wire, &netlist->wires)
        print_link(*wire, stream);
}
