/* Prints a netlist's values with their origins and sources. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/lua/sandbox/sandbox.h"
#include "testbench/output/columns.h"
#include "testbench/output/netlist_print.h"

const char *format_param_value(const struct nw_param *param, const char *text, struct nw_value_text *scratch)
{
    uint64_t value;
    if (param->kind != NW_NUMBER || nw_value_detect_unit(text) != NW_COUNT ||
        !nw_value_parse(text, param->unit, 0, &value, &(struct nw_error){}))
        return text;
    *scratch = nw_value_format(value, param->unit);
    return scratch->text;
}

static const char *format_range(struct columns *columns, const struct nw_script_param *param)
{
    bool is_size = nw_value_detect_unit(param->default_text) == NW_BYTES;
    const double limits[] = {param->min, param->max};
    const char *texts[2];
    for (int i = 0; i < 2; i++)
        texts[i] = is_size && limits[i] >= 0 && limits[i] < 0x1p63
                       ? columns_format(columns, "%s", nw_value_format((uint64_t)limits[i], NW_BYTES).text)
                       : columns_format(columns, "%.15g", limits[i]);
    if (isinf(param->min))
        return isinf(param->max) ? "" : columns_format(columns, "up to %s", texts[1]);
    return isinf(param->max) ? columns_format(columns, "from %s", texts[0])
                             : columns_format(columns, "%s to %s", texts[0], texts[1]);
}

void script_params_print(const struct nw_sandbox *sandbox, FILE *stream)
{
    struct columns columns = {};
    NW_EACH (param, &sandbox->params) {
        const char *note = "";
        if (param->overridden)
            note = columns_format(&columns, " (overridden; the default is %s)", param->default_text);
        else if (param->source)
            note = columns_format(&columns, " (%s: %s)", nw_origin_names[param->origin], param->source);
        columns_add(&columns, param->name, *param->value ? param->value : "\"\"", format_range(&columns, param),
                    columns_format(&columns, "%s%s", param->help, note) + (!*param->help && *note));
    }
    columns_print(&columns, "Params, for --set NAME=VALUE:", stream);
}

/* One value of one instance or link. Entries that differ only in `path` are merged into one row. */
struct value_entry {
    const char *name, *value, *origin, *source, *path;
};

struct value_table {
    NW_VEC(struct value_entry) entries;
    struct columns columns;
};

static void add_entry(struct value_table *table, const char *name, const char *value, struct nw_raw_value given,
                      const char *path)
{
    nw_push(&table->entries, (struct value_entry){name, nw_arena_copy_string(&table->columns.arena, value),
                                                  given.text ? nw_origin_names[given.origin] : "default",
                                                  given.source ? given.source : "", path});
}

static int compare_rows(const struct value_entry *x, const struct value_entry *y)
{
    int order = strcmp(x->name, y->name);
    order = order ? order : strverscmp(x->value, y->value);
    order = order ? order : strcmp(x->origin, y->origin);
    return order ? order : strcmp(x->source, y->source);
}

static size_t count_leading_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Like strcmp, but all runs of digits compare equal. */
static int compare_path_patterns(const char *a, const char *b)
{
    while (*a && (*a == *b || (count_leading_digits(a) && count_leading_digits(b)))) {
        size_t a_digits = count_leading_digits(a), b_digits = count_leading_digits(b);
        a += a_digits ? a_digits : 1;
        b += b_digits ? b_digits : 1;
    }
    return *a - *b;
}

static int compare_entries(const void *a, const void *b)
{
    const struct value_entry *x = a, *y = b;
    int order = compare_rows(x, y);
    order = order ? order : compare_path_patterns(x->path, y->path);
    return order ? order : strverscmp(x->path, y->path);
}

/* The value of the run of digits at `index` in `path`. */
static unsigned long long parse_path_number(const char *path, int index)
{
    for (path += strcspn(path, "0123456789"); index--; path += strcspn(path, "0123456789"))
        path += count_leading_digits(path);
    return strtoull(path, nullptr, 10);
}

/* Prints paths that differ only in their numbers as one pattern, such as block[0-31].aiv[0-1].ub */
static void print_path_pattern(const struct value_entry *first, const struct value_entry *end, FILE *stream)
{
    int index = 0;
    for (const char *cursor = first->path; *cursor;) {
        size_t digits = count_leading_digits(cursor);
        if (!digits) {
            fputc(*cursor++, stream);
            continue;
        }
        unsigned long long low = ULLONG_MAX, high = 0;
        for (const struct value_entry *entry = first; entry < end; entry++) {
            unsigned long long number = parse_path_number(entry->path, index);
            low = number < low ? number : low;
            high = number > high ? number : high;
        }
        if (low == high)
            fprintf(stream, "%.*s", (int)digits, cursor);
        else
            fprintf(stream, "[%llu-%llu]", low, high);
        cursor += digits;
        index++;
    }
}

static const char *format_merged_paths(struct columns *columns, const struct value_entry *first,
                                       const struct value_entry *end)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (end - first > 1)
        fprintf(stream, "%td of ", end - first);
    for (const struct value_entry *next = first; first < end; first = next) {
        while (next < end && !compare_path_patterns(first->path, next->path))
            next++;
        print_path_pattern(first, next, stream);
        fputs(next < end ? ", " : "", stream);
    }
    fclose(stream);
    const char *copy = nw_arena_copy_string(&columns->arena, text);
    free(text);
    return copy;
}

static void print_value_table(struct value_table *table, const char *title, FILE *stream)
{
    if (!table->entries.count)
        return;
    struct value_entry *entries = table->entries.at, *end = entries + table->entries.count;
    qsort(entries, table->entries.count, sizeof(*entries), compare_entries);
    for (struct value_entry *first = entries, *next = entries; first < end; first = next) {
        while (next < end && !compare_rows(first, next))
            next++;
        bool varies = (first > entries && !strcmp(first[-1].name, first->name)) ||
                      (next < end && !strcmp(next->name, first->name));
        const char *note = first->source;
        if (varies)
            note = columns_format(&table->columns, "%s%s(in %s)", note, *note ? " " : "",
                                  format_merged_paths(&table->columns, first, next));
        columns_add(&table->columns, first->name, first->value, first->origin, note);
    }
    columns_print(&table->columns, title, stream);
    free(entries);
    *table = (struct value_table){};
}

static void add_instance(struct value_table *table, const struct nw_instance *instance)
{
    NW_EACH_DECLARED (param, instance->class->params) {
        struct nw_raw_value given = instance->settings[param - instance->class->params].input;
        struct nw_value_text scratch;
        const char *text = given.text ? given.text : param->default_text;
        add_entry(table, columns_format(&table->columns, "%s.%s", instance->class->name, param->name),
                  text ? format_param_value(param, text, &scratch) : "", given, instance->path);
    }
}

static void add_link(struct value_table *table, const struct nw_wire *wire)
{
    const struct nw_endpoint *from = &wire->from, *to = &wire->to;
    const char *link = columns_format(&table->columns, "%s.%s > %s.%s", from->instance->class->name, from->port->name,
                                      to->instance->class->name, to->port->name);
    add_entry(table, columns_format(&table->columns, "%s latency", link),
              nw_value_format(wire->latency, NW_CYCLES).text, wire->latency_input, from->instance->path);
    add_entry(table, columns_format(&table->columns, "%s depth", link), nw_value_format(wire->depth, NW_COUNT).text,
              wire->depth_input, from->instance->path);
}

void netlist_print_values(const struct nw_netlist *netlist, FILE *stream)
{
    struct value_table table = {};
    NW_EACH (clock, &netlist->clocks)
        add_entry(&table, (*clock)->name, nw_value_format((*clock)->frequency.value, NW_HERTZ).text,
                  (*clock)->frequency.input, "");
    print_value_table(&table, "Clocks:", stream);
    NW_EACH (instance, &netlist->instances)
        add_instance(&table, *instance);
    print_value_table(&table, "Modules, for --set CLASS.PARAM=VALUE or --set PATH.PARAM=VALUE:", stream);
    NW_EACH (wire, &netlist->wires)
        add_link(&table, *wire);
    print_value_table(&table, "Links:", stream);
}
