/* The options and the outcome of one simulation, independent of its driver: a scenario or a replayed trace. */
#pragma once

#include <jansson.h>

#include "model/base/json.h"
#include "model/engine/loop.h"
#include "model/engine/netlist.h"
#include "traces/format/format.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_STUCK = 3, /* deadlock, livelock, or a time limit */
    EXIT_NOT_WRITTEN = 4,
    EXIT_INTERRUPTED = 130,
};

struct plugins;
struct netlist_cache;

enum trace_level { TRACE_OFF, TRACE_ON, TRACE_DETAIL };

/* What only an Ascend C program takes. Its macros are the settings "define.NAME". */
struct ascendc_options {
    NW_VEC(const char *) include_directories, arguments; /* the latter for its `main` */
    bool skips_auto_sync;
    bool keeps_stdout; /* for the caller: the program's output goes to standard error */
};

struct run_options {
    const char *input; /* a scenario's file or name, or a DRAM trace */
    const char *chip;  /* a path or name; null for the input's default */
    struct nw_overrides settings;
    struct ascendc_options ascendc;
    const struct plugins *plugins; /* may be null */
    const char *output_directory;  /* null disables all output files */
    enum trace_level trace;
    struct trace_limits trace_limits;
    bool vcd;
    bool fast;              /* the DMA engines' path to memory is loosely timed */
    bool unchecked;         /* disables the checks for races, stale reads, false sharing and livelock */
    const char *dram_trace; /* path of the exported DRAM requests; may be null */
    nw_time max_time;       /* 0 for no limit */
    double timeout_s;       /* wall-clock limit; 0 for none */
    uint64_t shuffle;
    uint64_t seed;      /* see nw_netlist.seed */
    bool show_progress; /* print progress on standard error */
    json_t *files_read; /* an object that receives a key for each file that the run depends on; may be null */
    json_t *warnings;   /* an array that receives the warnings about these files; null prints them */
    bool check_only;    /* validate every setting, and stop before simulating */
    struct netlist_cache *netlist_cache; /* may be null */
    /* Optional. Called with the netlist at the end of the run, unless the input was invalid. */
    void (*inspect_netlist)(const struct nw_netlist *netlist, void *context);
    void *context;
};

struct run_outcome {
    enum exit_status exit_status;
    json_t *summary;       /* owned by the caller; null after bad input or with check_only */
    bool timed_out;        /* the wall-clock limit was reached */
    struct nw_error error; /* with EXIT_BAD_INPUT and EXIT_NOT_WRITTEN */
};

struct run_outcome run_replay(const struct run_options *options);
