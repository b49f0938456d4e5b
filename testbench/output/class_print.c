#include "testbench/output/class_print.h"

#include <stdlib.h>
#include <string.h>

#include "testbench/output/columns.h"
#include "testbench/output/netlist_print.h"

struct table {
    const char *title;           /* on a terminal */
    struct columns_row headings; /* in Markdown */
};

static const struct table ports = {"Ports, with their direction and protocol:",
                                   {{"Port", "Direction", "Protocol", "Carries"}}};
static const struct table params = {"Parameters, with their default and range:",
                                    {{"Parameter", "Default", "Range", "Meaning"}}};
static const struct table stats = {"Statistics:", {{"Statistic", "Unit", "Meaning"}}};
static const struct table signals = {"Signals, in detailed traces:", {{"Signal", "Values", "Meaning"}}};

/* Clears `columns`. */
typedef void print_table_fn(struct columns *columns, const struct table *table, FILE *stream);

static const char *format_choices(struct columns *columns, const char *const *names)
{
    const char *choices = names[0];
    for (const char *const *name = names + 1; *name; name++)
        choices = columns_format(columns, "%s|%s", choices, *name);
    return choices;
}

static const char *format_accepted_values(struct columns *columns, const struct nw_param *param)
{
    if (param->kind == NW_NUMBER)
        return columns_format(columns, "%s to %s", nw_value_format(param->min, param->unit).text,
                              nw_value_format(param->max, param->unit).text);
    if (param->kind != NW_CHOICE)
        return param->kind == NW_SWITCH ? "true|false" : "text";
    return format_choices(columns, param->choices);
}

static const char *format_signal_values(struct columns *columns, const struct nw_signal *signal)
{
    static const char *const type_names[] = {
        [NW_SIGNAL_BIT] = "bit",       [NW_SIGNAL_COUNT] = "count",     [NW_SIGNAL_NUMBER] = "number",
        [NW_SIGNAL_MODULE] = "module", [NW_SIGNAL_TXN] = "transaction",
    };
    if (signal->type == NW_SIGNAL_MASK || signal->type == NW_SIGNAL_BITS)
        return columns_format(columns, "%u bits", signal->width);
    return signal->value_names ? format_choices(columns, signal->value_names) : type_names[signal->type];
}

/* Omits the braces of a placeholder. */
static const char *format_signal_name(struct columns *columns, const char *name)
{
    const char *open = strchr(name, '{'), *close = open ? strchr(open, '}') : nullptr;
    return close ? columns_format(columns, "%.*s%.*s%s", (int)(open - name), name, (int)(close - open - 1), open + 1,
                                  close + 1)
                 : name;
}

static void print_tables(const struct nw_class *class, print_table_fn *print_table, FILE *stream)
{
    struct columns columns = {};
    NW_EACH_DECLARED (port, class->ports)
        columns_add(&columns, columns_format(&columns, "%s%s", port->name, port->flags & NW_ARRAY ? "[]" : ""),
                    columns_format(&columns, "%s%s", port->flags & NW_OUTPUT ? "out" : "in",
                                   port->flags & NW_OPTIONAL ? ", optional" : ""),
                    port->protocol->name, port->help);
    print_table(&columns, &ports, stream);
    NW_EACH_DECLARED (param, class->params) {
        struct nw_value_text scratch;
        columns_add(&columns, param->name,
                    param->default_text ? format_param_value(param, param->default_text, &scratch) : "required",
                    format_accepted_values(&columns, param), param->help);
    }
    print_table(&columns, &params, stream);
    NW_EACH_DECLARED (stat, class->stats)
        columns_add(&columns, stat->name, nw_unit_get_suffix(stat->unit), stat->help);
    print_table(&columns, &stats, stream);
    NW_EACH_DECLARED (signal, class->signals)
        columns_add(&columns, format_signal_name(&columns, signal->name), format_signal_values(&columns, signal),
                    signal->help);
    print_table(&columns, &signals, stream);
}

static void print_aligned(struct columns *columns, const struct table *table, FILE *stream)
{
    columns_print(columns, table->title, stream);
}

void class_print(const struct nw_class *class, FILE *stream)
{
    fprintf(stream, "%s, a module class\n\n%s\n", class->name, class->help);
    print_tables(class, print_aligned, stream);
}

static void print_escaped(const char *text, FILE *stream)
{
    for (; text && *text; text++)
        fprintf(stream, strchr("\\`*<[|", *text) ? "\\%c" : "%c", *text);
}

static void print_markdown(struct columns *columns, const struct table *table, FILE *stream)
{
    int width = 0;
    if (columns->rows.count) {
        for (fputs("\n|", stream); table->headings.cell[width]; width++)
            fprintf(stream, " %s |", table->headings.cell[width]);
        fprintf(stream, "\n|%.*s\n", 4 * width, "---|---|---|---|");
    }
    NW_EACH (row, &columns->rows) {
        fprintf(stream, "| `%s` |", row->cell[0]);
        for (int i = 1; i < width; i++) {
            fputc(' ', stream);
            print_escaped(row->cell[i], stream);
            fputs(" |", stream);
        }
        fputc('\n', stream);
    }
    columns_clear(columns);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const struct nw_class *const *)a)->name, (*(const struct nw_class *const *)b)->name);
}

typedef NW_VEC(const struct nw_class *) class_list;

static class_list sort_by_name(const struct nw_class *const *classes)
{
    class_list sorted = {};
    do
        nw_push(&sorted, *classes);
    while (*++classes);
    qsort(sorted.at, sorted.count, sizeof(*sorted.at), compare_names);
    return sorted;
}

void classes_print_list(const struct nw_class *const *classes, FILE *stream)
{
    struct columns columns = {};
    class_list sorted = sort_by_name(classes);
    NW_EACH (class, &sorted)
        columns_add(&columns, (*class)->name, (*class)->help);
    columns_print(&columns, "Module classes, for netlists:", stream);
    free(sorted.at);
}

void classes_print_reference(const struct nw_class *const *classes, FILE *stream)
{
    class_list sorted = sort_by_name(classes);
    fputs("# Module reference\n\n"
          "`npuwave list --reference` makes this page from the descriptors. A default is its class's own, and\n"
          "`npuwave netlist CHIP --params` gives a chip's values. A port with `[]` is an array.\n\n",
          stream);
    NW_EACH (class, &sorted)
        fprintf(stream, "[%s](#%s)\n", (*class)->name, (*class)->name);
    NW_EACH (class, &sorted) {
        fprintf(stream, "\n## %s\n\n", (*class)->name);
        print_escaped((*class)->help, stream);
        fputc('\n', stream);
        print_tables(*class, print_markdown, stream);
    }
    free(sorted.at);
}
