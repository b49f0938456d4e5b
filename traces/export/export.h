/* Turns a trace file into waveforms, timelines and tables. */
#pragma once

#include "model/base/error.h"
#include "model/engine/clock.h"

struct export_request {
    const char *trace;
    const char *output;    /* its extension picks the format */
    const char *save_file; /* with a waveform: also write this GTKWave save file; may be null */
    nw_time from, to;      /* 0 and NW_NEVER for all */
    const char *only;      /* a glob of modules or their enclosing scopes; may be null */
    const char *follow;    /* with `save_file`: the transaction that it shows, as "SENDER#ID"; may be null */
    bool salvage;          /* export the intact blocks of a corrupt trace, instead of rejecting it */
};

/* Every result but EXPORT_DONE sets `error`. */
enum export_result {
    EXPORT_DONE,
    EXPORT_PARTIAL, /* exported from a truncated or salvaged trace, or with an incomplete path */
    EXPORT_BAD_INPUT,
    EXPORT_NOT_WRITTEN,
};

/* An existing output file is replaced only by a complete one. */
[[nodiscard]] enum export_result trace_export(const struct export_request *request, struct nw_error *error);
