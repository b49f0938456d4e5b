/* Draws the signals that modules declare. */
#include <stdlib.h>

#include "traces/export/waves.h"

/* Returns null if `signal` has no name at `index` in `table`. */
static const char *find_list_name(const struct trace *trace, enum trace_table table, uint64_t signal, uint64_t index)
{
    NW_EACH (name, &trace->tables[table])
        if (name->value == signal && !index--)
            return name->text;
    return nullptr;
}

static bool is_array(const struct trace *trace, uint64_t signal)
{
    return strchr(trace_get_text(trace, TABLE_SIGNAL, signal), '{');
}

/* Returns the name of `element` of `signal`, which the caller frees. */
static char *format_signal_name(const struct trace *trace, uint64_t signal, uint64_t element)
{
    const char *name = trace_get_text(trace, TABLE_SIGNAL, signal), *open = strchrnul(name, '{');
    const char *close = strchr(open, '}'), *label = find_list_name(trace, TABLE_SIGNAL_ELEMENT, signal, element);
    if (!close)
        return nw_format("%s", name);
    return label ? nw_format("%.*s%s%s", (int)(open - name), name, label, close + 1)
                 : nw_format("%.*s%" PRIu64 "%s", (int)(open - name), name, element, close + 1);
}

static struct vcd_signal *create_vcd_signal(struct waves *waves, const char *path, uint64_t signal, uint64_t element)
{
    static const enum vcd_type types[TRACE_SIGNAL_TYPES] = {
        [TRACE_SIGNAL_BIT] = VCD_BIT,    [TRACE_SIGNAL_COUNT] = VCD_COUNT, [TRACE_SIGNAL_MASK] = VCD_MASK,
        [TRACE_SIGNAL_STATE] = VCD_TEXT, [TRACE_SIGNAL_CHOICE] = VCD_TEXT, [TRACE_SIGNAL_NUMBER] = VCD_NUMBER,
        [TRACE_SIGNAL_BITS] = VCD_BITS,  [TRACE_SIGNAL_MODULE] = VCD_TEXT, [TRACE_SIGNAL_TXN] = VCD_TEXT,
    };
    const struct trace *trace = waves->view->trace;
    uint64_t type = trace_get_name(trace, TABLE_SIGNAL, signal).value;
    char *name = format_signal_name(trace, signal, element), *dot = strrchr(name, '.');
    if (dot)
        *dot = '\0';
    struct vcd_signal *created =
        vcd_create_signal(waves->vcd, path, dot ? name : "", dot ? dot + 1 : name, types[type]);
    free(name);
    if (type == TRACE_SIGNAL_BITS)
        vcd_set_width(created, (unsigned)nw_min(trace_get_name(trace, TABLE_SIGNAL_CLASS, signal).value, 64));
    if (type == TRACE_SIGNAL_STATE)
        created->idle_text = find_list_name(trace, TABLE_SIGNAL_VALUE, signal, 0);
    return created;
}

static bool is_signal_of(const struct trace *trace, uint64_t signal, uint64_t module)
{
    return trace_get_name(trace, TABLE_SIGNAL, signal).value < TRACE_SIGNAL_TYPES &&
           !strcmp(trace_get_text(trace, TABLE_SIGNAL_CLASS, signal), trace_get_text(trace, TABLE_CLASS, module));
}

/* Returns 1 + the index in the module's `declared`, or 0. */
static size_t find_wave_number(const struct waves *waves, uint64_t module, uint64_t signal, uint64_t element)
{
    uint64_t key = trace_get_signal_key(module, signal, element);
    return waves->declared_numbers ? nw_hash_find(waves->declared_numbers, key, nullptr, nullptr)->value : 0;
}

static void create_declared_wave(struct waves *waves, uint64_t module, uint64_t signal, uint64_t element)
{
    if (find_wave_number(waves, module, signal, element))
        return;
    struct module_waves *owner = &waves->modules.at[module];
    nw_push(&owner->declared, (struct declared_wave){.signal = signal,
                                                     .element = element,
                                                     .is_element = is_array(waves->view->trace, signal),
                                                     .value = create_vcd_signal(waves, owner->path, signal, element)});
    waves->declared_numbers = nw_hash_reserve(waves->declared_numbers, 1);
    nw_hash_insert(waves->declared_numbers, trace_get_signal_key(module, signal, element), nullptr, nullptr)->value =
        owner->declared.count;
}

void waves_create_module_signals(struct waves *waves, uint64_t module, const char *port)
{
    const struct trace *trace = waves->view->trace;
    for (uint64_t signal = 0; signal < nw_min(trace->tables[TABLE_SIGNAL].count, TRACE_MAX_SIGNALS); signal++) {
        if (!is_signal_of(trace, signal, module))
            continue;
        if (!is_array(trace, signal))
            create_declared_wave(waves, module, signal, 0);
        const char *label;
        for (uint64_t element = 0; (label = find_list_name(trace, TABLE_SIGNAL_ELEMENT, signal, element)); element++)
            if (!strcmp(label, port))
                create_declared_wave(waves, module, signal, element);
    }
}

/* Also creates the same element of the arrays whose names are equal up to the end of the placeholder. */
static void create_related_signals(struct waves *waves, const struct trace_signal *record)
{
    const struct trace *trace = waves->view->trace;
    const char *name = trace_get_text(trace, TABLE_SIGNAL, record->signal);
    waves_create_module_signals(waves, record->module, "");
    for (uint64_t signal = 0; signal < nw_min(trace->tables[TABLE_SIGNAL].count, TRACE_MAX_SIGNALS); signal++)
        if (is_signal_of(trace, signal, record->module) && is_array(trace, signal) &&
            !strncmp(name, trace_get_text(trace, TABLE_SIGNAL, signal), strcspn(name, "}") + 1))
            create_declared_wave(waves, record->module, signal, record->element);
}

static void draw_value(struct waves *waves, struct vcd_signal *signal, const struct trace_signal *record)
{
    const struct trace *trace = waves->view->trace;
    uint64_t type = trace_get_name(trace, TABLE_SIGNAL, record->signal).value, value = record->value;
    nw_time start = record->start, end = record->unfinished ? NW_NEVER : record->end;
    if (type == TRACE_SIGNAL_BIT || type == TRACE_SIGNAL_COUNT) {
        vcd_add_amount(waves->vcd, signal, start, end, (int32_t)value);
    } else if (signal->type != VCD_TEXT) {
        vcd_set_number(waves->vcd, signal, start, end, type == TRACE_SIGNAL_NUMBER ? (uint32_t)value : value);
    } else if (type == TRACE_SIGNAL_TXN) {
        vcd_set_text(waves->vcd, signal, start, end, TXN_FORMAT,
                     trace_get_text(trace, TABLE_MODULE, value % nw_bit(TRACE_MODULE_BITS)),
                     value >> TRACE_MODULE_BITS);
    } else if (waves->is_second_pass) {
        const char *text = type == TRACE_SIGNAL_MODULE
                               ? trace_get_text(trace, TABLE_MODULE, value)
                               : find_list_name(trace, TABLE_SIGNAL_VALUE, record->signal, value);
        vcd_set_text(waves->vcd, signal, start, end, "%s", text ? text : "unknown");
    }
}

void waves_visit_signal(void *context, const void *row)
{
    struct waves *waves = context;
    const struct trace_signal *record = row;
    if (record->signal >= TRACE_MAX_SIGNALS || record->element >= TRACE_MAX_ELEMENTS)
        return;
    size_t number = find_wave_number(waves, record->module, record->signal, record->element);
    if (!number && !waves->is_second_pass) {
        create_related_signals(waves, record);
        number = find_wave_number(waves, record->module, record->signal, record->element);
    }
    if (!number)
        return;
    struct declared_wave *wave = &waves->modules.at[record->module].declared.at[number - 1];
    const struct followed_path *followed = waves->view->followed;
    wave->is_active = true;
    wave->shows_followed_txn |=
        followed && trace_get_name(waves->view->trace, TABLE_SIGNAL, record->signal).value == TRACE_SIGNAL_TXN &&
        follow_includes_txn(followed, record->value % nw_bit(TRACE_MODULE_BITS), record->value >> TRACE_MODULE_BITS);
    vcd_advance_time(waves->vcd, record->start);
    draw_value(waves, wave->value, record);
}
