#include "traces/export/vcd.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "traces/export/print.h"
#include "traces/format/event_queue.h"

constexpr int FIRST_CODE = '!';
constexpr int CODE_RADIX = '~' - '!' + 1;
constexpr int MAX_TEXT_BYTES = 900;
constexpr int MIN_SORT_BATCH = 1 << 14;

/* A value over an interval. It is in its signal's list from its start to its end. */
struct vcd_interval {
    struct vcd_signal *signal;
    struct vcd_interval *older, *newer;
    nw_time start;
    uint64_t number;
    uint16_t size;
    char text[];
};

/* A change is a struct timed_event. If its `order` is one of these, its `item` is a struct vcd_interval;
 * otherwise `item` is a signal, and `order` is added to that signal's sum. */
constexpr uint64_t BEGIN_INTERVAL = UINT64_C(1) << 63;
constexpr uint64_t END_INTERVAL = BEGIN_INTERVAL + 1;

struct vcd {
    struct trace_span window;
    FILE *out; /* null until vcd_begin */
    NW_VEC(struct vcd_signal *) signals;
    NW_VEC(struct vcd_signal *) dirty_signals; /* the signals modified at `now` */
    event_list changes, ready;
    size_t sort_threshold;       /* the count of `changes` above which they are sorted and applied */
    uint64_t address_bits;       /* the bitwise OR of all addresses */
    nw_time now, last_timestamp; /* `last_timestamp` is NW_NEVER until one is written */
    struct nw_arena arena;
};

struct vcd *vcd_create(struct trace_span window)
{
    struct vcd *vcd = nw_alloc(1, sizeof(*vcd));
    *vcd = (struct vcd){.window = window, .now = window.earliest, .last_timestamp = NW_NEVER};
    return vcd;
}

/* Takes ownership of `text`. "in[3]" becomes "in_3". */
static char *make_identifier(struct vcd *vcd, char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++)
        if (*from != ']')
            *to++ = isalnum((unsigned char)*from) || *from == '.' ? *from : '_';
    *to = '\0';
    char *copy = nw_arena_copy_string(&vcd->arena, text);
    free(text);
    return copy;
}

struct vcd_signal *vcd_create_signal(struct vcd *vcd, const char *module, const char *port, const char *name,
                                     enum vcd_type type)
{
    struct vcd_signal *signal = nw_arena_alloc(&vcd->arena, 1, sizeof(*signal));
    signal->scope = make_identifier(vcd, nw_format("chip%s%s%s%s", *module ? "." : "", module, *port ? "." : "", port));
    signal->name = make_identifier(vcd, nw_format("%s", name));
    signal->type = type;
    signal->index = vcd->signals.count;
    char *digit = signal->code;
    for (size_t quotient = signal->index + 1; quotient--; quotient /= CODE_RADIX)
        *digit++ = (char)(FIRST_CODE + quotient % CODE_RADIX);
    nw_push(&vcd->signals, signal);
    return signal;
}

static int compare_scopes(const void *left, const void *right)
{
    const struct vcd_signal *a = *(struct vcd_signal *const *)left, *b = *(struct vcd_signal *const *)right;
    int order = strverscmp(a->scope, b->scope);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Returns the dotted `path` without its first component. */
static const char *skip_component(const char *path)
{
    const char *end = strchrnul(path, '.');
    return *end ? end + 1 : end;
}

static void change_scope(FILE *out, const char *from, const char *to)
{
    for (size_t length; *from && (length = strcspn(from, ".")) == strcspn(to, ".") && !strncmp(from, to, length);)
        from = skip_component(from), to = skip_component(to);
    for (; *from; from = skip_component(from))
        fputs("$upscope $end\n", out);
    for (; *to; to = skip_component(to))
        fprintf(out, "$scope module %.*s $end\n", (int)strcspn(to, "."), to);
}

static void mark_dirty(struct vcd *vcd, struct vcd_signal *signal)
{
    if (!signal->dirty)
        nw_push(&vcd->dirty_signals, signal);
    signal->dirty = true;
}

void vcd_set_width(struct vcd_signal *signal, unsigned width)
{
    signal->width = width ? width : 1;
    snprintf(signal->range, sizeof(signal->range), "[%u:0]", signal->width - 1);
}

const char *vcd_get_range(const struct vcd_signal *signal)
{
    return signal->range;
}

void vcd_begin(struct vcd *vcd, FILE *out, const char *comment)
{
    unsigned address_width = (nw_find_highest_bit(vcd->address_bits | UINT32_MAX) / 4 + 1) * 4;
    const struct {
        const char *name;
        unsigned width;
        bool has_range;
    } types[] = {
        [VCD_BIT] = {"wire", 1},
        [VCD_COUNT] = {"integer", 32},
        [VCD_RATE] = {"real", 64},
        [VCD_NUMBER] = {"integer", 32},
        [VCD_ADDRESS] = {"wire", address_width, true},
        [VCD_TEXT] = {"string", 1},
        [VCD_LIST] = {"string", 1},
        [VCD_COUNTER] = {"wire", VCD_COUNTER_BITS, true},
        [VCD_MASK] = {"wire", CHAR_BIT, true},
        [VCD_BITS] = {"wire", 64, true},
    };
    vcd->out = out;
    if (comment)
        fprintf(out, "$comment %s $end\n", comment);
    fputs("$version npuwave " NPUWAVE_VERSION " $end\n$timescale 1ps $end\n", out);
    qsort(vcd->signals.at, vcd->signals.count, sizeof(struct vcd_signal *), compare_scopes);
    const char *scope = "";
    NW_EACH (entry, &vcd->signals) {
        struct vcd_signal *signal = *entry;
        change_scope(out, scope, signal->scope);
        scope = signal->scope;
        unsigned width = signal->width ? signal->width : types[signal->type].width;
        if (types[signal->type].has_range)
            vcd_set_width(signal, width);
        fprintf(out, "$var %s %u %s %s%s%s $end\n", types[signal->type].name, width, signal->code, signal->name,
                *signal->range ? " " : "", signal->range);
        mark_dirty(vcd, signal);
    }
    change_scope(out, scope, "");
    fputs("$enddefinitions $end\n", out);
}

/* A value is one token, in which GTKWave reads octal escapes, and a leading '?' as a colour. */
static void write_text(FILE *out, const char *text)
{
    fputs_unlocked(!*text ? "s\\000" : *text == '?' ? "s\\040" : "s", out);
    for (; *text; text++) {
        if (*text > ' ' && *text <= '~' && *text != '\\') {
            putc_unlocked(*text, out);
        } else {
            putc_unlocked('\\', out);
            print_digits(out, (unsigned char)*text, 8, 3);
        }
    }
}

static void write_value(FILE *out, const struct vcd_signal *signal)
{
    uint64_t number = signal->written.number;
    if (signal->type == VCD_BIT) {
        putc_unlocked(number ? '1' : '0', out);
    } else if (signal->type == VCD_RATE) {
        putc_unlocked('r', out);
        print_thousandths(out, number);
    } else if (signal->written.text) {
        write_text(out, signal->written.text);
    } else if ((signal->type == VCD_NUMBER || signal->type == VCD_BITS || signal->type == VCD_ADDRESS) &&
               !signal->written.has_value) {
        fputs_unlocked("bz", out);
    } else {
        putc_unlocked('b', out);
        print_digits(out, number, 2, 1);
    }
    if (signal->type != VCD_BIT)
        putc_unlocked(' ', out);
    for (const char *digit = signal->code; *digit; digit++)
        putc_unlocked(*digit, out);
    putc_unlocked('\n', out);
}

static void write_timestamp(struct vcd *vcd, nw_time time)
{
    if (time == vcd->last_timestamp)
        return;
    putc_unlocked('#', vcd->out);
    print_decimal(vcd->out, time);
    putc_unlocked('\n', vcd->out);
    vcd->last_timestamp = time;
}

/* Each update_ function refreshes `signal->written`, and returns whether it changed. */

static bool update_number(struct vcd_signal *signal)
{
    bool has_value = signal->newest != nullptr;
    uint64_t number = has_value ? signal->newest->number : signal->type == VCD_BIT ? signal->sum != 0 : signal->sum;
    if (signal->type == VCD_MASK) {
        for (const struct vcd_interval *interval = signal->newest; interval; interval = interval->older)
            number |= interval->number;
        has_value = true;
    }
    bool changed = has_value != signal->written.has_value || number != signal->written.number;
    signal->written.has_value = has_value;
    signal->written.number = number;
    return changed;
}

static bool update_text(struct vcd_signal *signal)
{
    const struct vcd_interval *interval = signal->newest;
    char text[2 * MAX_TEXT_BYTES];
    const char *newest = interval ? interval->text : signal->idle_text ? signal->idle_text : "";
    char *end = mempcpy(text, newest, strnlen(newest, MAX_TEXT_BYTES));
    *end = '\0';
    for (; signal->type == VCD_LIST && interval && interval->older && interval->older->start == interval->start;
         interval = interval->older)
        if (end - text < MAX_TEXT_BYTES)
            end = stpcpy(stpcpy(end, " "), interval->older->text);
    if (signal->written.text && !strcmp(text, signal->written.text))
        return false;
    size_t size = (size_t)(end - text) + 1;
    signal->written.text = memcpy(nw_resize(signal->written.text, size, 1), text, size);
    return true;
}

static void write_dirty_signals(struct vcd *vcd)
{
    bool first = vcd->last_timestamp == NW_NEVER;
    if (first) {
        write_timestamp(vcd, vcd->now);
        fputs("$dumpvars\n", vcd->out);
    }
    NW_EACH (entry, &vcd->dirty_signals) {
        struct vcd_signal *signal = *entry;
        bool is_text = signal->type == VCD_TEXT || signal->type == VCD_LIST;
        if ((is_text ? update_text(signal) : update_number(signal)) || first) {
            write_timestamp(vcd, vcd->now);
            write_value(vcd->out, signal);
        }
        signal->dirty = false;
    }
    if (first)
        fputs("$end\n", vcd->out);
    vcd->dirty_signals.count = 0;
}

static void begin_interval(struct vcd *vcd, struct vcd_interval *interval)
{
    interval->older = interval->signal->newest;
    if (interval->older)
        interval->older->newer = interval;
    interval->signal->newest = interval;
    mark_dirty(vcd, interval->signal);
}

static void end_interval(struct vcd *vcd, struct vcd_interval *interval)
{
    *(interval->newer ? &interval->newer->older : &interval->signal->newest) = interval->older;
    if (interval->older)
        interval->older->newer = interval->newer;
    mark_dirty(vcd, interval->signal);
    nw_arena_free_pooled(&vcd->arena, interval, interval->size);
}

static void apply_change(struct vcd *vcd, const struct timed_event *change)
{
    if (change->order == BEGIN_INTERVAL) {
        begin_interval(vcd, change->item);
    } else if (change->order == END_INTERVAL) {
        end_interval(vcd, change->item);
    } else {
        for (struct vcd_signal *signal = change->item; signal; signal = signal->total) {
            signal->sum += change->order;
            mark_dirty(vcd, signal);
        }
    }
}

/* Changes before the window only accumulate into its initial values. */
static void apply_changes_before(struct vcd *vcd, nw_time limit)
{
    size_t remaining = 0;
    vcd->ready.count = 0;
    NW_EACH (change, &vcd->changes) {
        if (change->time < limit)
            nw_push(&vcd->ready, *change);
        else
            vcd->changes.at[remaining++] = *change;
    }
    vcd->changes.count = remaining;
    vcd->sort_threshold = 2 * remaining + MIN_SORT_BATCH;

    event_list_sort(&vcd->ready);
    NW_EACH (change, &vcd->ready) {
        if (change->time > vcd->now) {
            write_dirty_signals(vcd);
            vcd->now = change->time;
        }
        apply_change(vcd, change);
    }
}

void vcd_advance_time(struct vcd *vcd, nw_time now)
{
    if (vcd->changes.count > vcd->sort_threshold)
        apply_changes_before(vcd, now);
}

void vcd_end(struct vcd *vcd)
{
    apply_changes_before(vcd, NW_NEVER);
    write_dirty_signals(vcd);
    write_timestamp(vcd, vcd->window.latest);
    NW_EACH (signal, &vcd->signals)
        free((*signal)->written.text);
    free(vcd->signals.at);
    free(vcd->dirty_signals.at);
    free(vcd->changes.at);
    free(vcd->ready.at);
    nw_arena_release(&vcd->arena);
    free(vcd);
}

static bool is_in_window(const struct vcd *vcd, nw_time start, nw_time end)
{
    return vcd->out && start < end && start <= vcd->window.latest && end > vcd->window.earliest;
}

static void schedule_changes(struct vcd *vcd, struct timed_event begin, struct timed_event end)
{
    nw_push(&vcd->changes, begin);
    if (end.time <= vcd->window.latest)
        nw_push(&vcd->changes, end);
}

void vcd_add_amount(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end, int32_t amount)
{
    if (is_in_window(vcd, start, end))
        schedule_changes(vcd, (struct timed_event){start, (uint64_t)amount, signal},
                         (struct timed_event){end, -(uint64_t)amount, signal});
}

static struct vcd_interval *add_interval(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end,
                                         size_t text_size)
{
    size_t size = sizeof(struct vcd_interval) + text_size;
    struct vcd_interval *interval = nw_arena_alloc_pooled(&vcd->arena, size);
    *interval = (struct vcd_interval){.signal = signal, .start = start, .size = (uint16_t)size};
    schedule_changes(vcd, (struct timed_event){start, BEGIN_INTERVAL, interval},
                     (struct timed_event){end, END_INTERVAL, interval});
    return interval;
}

void vcd_set_number(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end, uint64_t number)
{
    if (signal->type == VCD_ADDRESS)
        vcd->address_bits |= number;
    if (signal->type == VCD_MASK && !vcd->out)
        signal->width = (unsigned)nw_max(signal->width, nw_round_up(nw_find_highest_bit(number | 1) + 1, CHAR_BIT));
    if (signal->type == VCD_BITS && signal->width < 64)
        number %= nw_bit(signal->width);
    if (is_in_window(vcd, start, end))
        add_interval(vcd, signal, start, end, 0)->number = number;
}

void vcd_set_text(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end, const char *format, ...)
{
    if (!is_in_window(vcd, start, end))
        return;
    char text[MAX_TEXT_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    size_t size = strlen(text) + 1;
    memcpy(add_interval(vcd, signal, start, end, size)->text, text, size);
}
