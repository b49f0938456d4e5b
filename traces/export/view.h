/* The part of a trace that an export covers, and the text formatting that all exports share. */
#pragma once

#include "traces/export/follow.h"

struct view {
    struct trace *trace;
    struct trace_span window; /* within the trace */
    const bool *modules;      /* null for all */
    FILE *out;
    FILE *save_file;                      /* for a waveform; may be null */
    const struct followed_path *followed; /* the transaction that the save file shows; may be null */
    const char *dump_path;                /* the waveform's path, as written in the save file */
};

/* A write error is recorded in the stream, and corruption in the trace. */
void view_write_csv(const struct view *view);
void view_write_perfetto(const struct view *view);
void view_write_waves(const struct view *view);

static inline bool view_has_module(const struct view *view, uint64_t module)
{
    return trace_is_module_selected(view->trace, view->modules, module);
}

/* A pipe's name and sort order in the vendor's profiler. */
struct profiler_track {
    const char *name;
    unsigned rank;
};

struct profiler_track view_get_profiler_track(const struct trace *trace, uint64_t pipe);

/* Longer text is truncated. */
struct view_text {
    char text[320];
};

/* "add.lua:12", or empty. */
struct view_text view_format_site(const struct trace *trace, uint64_t site);
/* "MTE2_V_0", "cross_core_3". */
struct view_text view_format_flag(const struct trace *trace, struct trace_flag_name flag);
/* "copy x->UB 4KiB", "wait_flag MTE2_V_0". */
struct view_text view_format_instr(const struct trace *trace, const struct trace_instr *instr);

/* All that the text of an instruction depends on. It has no padding, so memcmp compares it. */
struct view_instr_key {
    uint64_t op, mode, role, bytes;
    struct trace_flag_name flag;
    const char *from, *to;
};
struct view_instr_key view_get_instr_key(const struct trace *trace, const struct trace_instr *instr);
