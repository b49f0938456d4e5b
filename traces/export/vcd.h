/* Writes a value change dump from intervals, each a signal's value from a start time to an end time.
 *
 * A dump declares its signals before its first value. So values are ignored while the caller
 * creates the signals, until vcd_begin writes the declarations. */
#pragma once

#include <stdio.h>

#include "traces/format/format.h"

enum vcd_type {
    VCD_BIT,     /* 0 when idle */
    VCD_COUNT,   /* likewise */
    VCD_RATE,    /* likewise; a real, given in thousandths */
    VCD_COUNTER, /* likewise; VCD_COUNTER_BITS wide */
    VCD_MASK,    /* likewise; the OR of its active numbers, in as many bytes as those set before vcd_begin need */
    VCD_NUMBER,  /* z when idle */
    VCD_BITS,    /* likewise; see vcd_set_width */
    VCD_ADDRESS, /* likewise; as wide as the largest value set before vcd_begin */
    VCD_TEXT,    /* empty when idle, which GTKWave draws as z */
    VCD_LIST,    /* likewise; texts that start together are shown together */
};

constexpr int VCD_COUNTER_BITS = 4;

struct vcd_signal {
    char *scope, *name; /* the scope is dotted */
    enum vcd_type type;
    struct vcd_signal *total; /* amounts added to this signal are also added to `total`; may be null */
    const char *idle_text;    /* of a text signal; may be null */
    unsigned width;           /* see vcd_set_width; otherwise 0 */

    /* Private to vcd.c. */
    char range[16];
    size_t index;
    char code[8];
    uint64_t sum;
    struct vcd_interval *newest;
    struct {
        bool has_value;
        uint64_t number;
        char *text;
    } written;
    bool dirty;
};

struct vcd;

struct vcd *vcd_create(struct trace_span window);
/* `module` is a dotted path, or empty for the top scope. Invalid characters in names become underscores. */
struct vcd_signal *vcd_create_signal(struct vcd *vcd, const char *module, const char *port, const char *name,
                                     enum vcd_type type);
/* Call before vcd_begin. */
void vcd_set_width(struct vcd_signal *signal, unsigned width);
void vcd_begin(struct vcd *vcd, FILE *out, const char *comment);
/* Returns the bit range that follows the name of `signal`, such as "[39:0]", or "". */
const char *vcd_get_range(const struct vcd_signal *signal);
/* Writes the remaining changes, and frees `vcd` and its signals. */
void vcd_end(struct vcd *vcd);

/* Declares that no later interval starts before `now`, so that earlier changes can be written. */
void vcd_advance_time(struct vcd *vcd, nw_time now);

/* Each applies from `start` up to `end`, which may be NW_NEVER. A signal's value is the sum of its active amounts,
 * or else its newest active number or text. So a window needs no interval that ended before it. */
void vcd_add_amount(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end, int32_t amount);
void vcd_set_number(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end, uint64_t number);
[[gnu::format(printf, 5, 6)]] void vcd_set_text(struct vcd *vcd, struct vcd_signal *signal, nw_time start, nw_time end,
                                                const char *format, ...);
