/* The signals of a waveform. A module has the signals of each record kind that it reports. */
#pragma once

#include <inttypes.h>

#include "model/base/hash_table.h"
#include "traces/export/vcd.h"
#include "traces/export/view.h"

#define TXN_FORMAT "%s#%" PRIu64

struct pipe_waves {
    struct vcd_signal *queued, *busy, *instr, *line, *waiting, *wait;
    unsigned rank; /* among its core's pipes */
};

struct sender_waves {
    struct vcd_signal *outstanding, *command, *id, *address, *rates[TRACE_DIRECTIONS], *stages[TRACE_STAGES];
};

struct server_waves {
    struct vcd_signal *serving, *txn;
};

struct flag_wave {
    struct trace_flag_name name;
    struct vcd_signal *value;
};

struct dram_waves {
    struct vcd_signal *row_command, *column_command;
};

struct link_waves {
    struct vcd_signal *depth, *txn;
};

/* A signal that a module's class declares, or one element of it. */
struct declared_wave {
    uint64_t signal, element;
    struct vcd_signal *value;
    bool is_element;
    bool is_active;          /* it has a record in the window */
    bool shows_followed_txn; /* at some time */
};

/* Consecutive visits of the followed transaction to modules of one class. */
struct path_step {
    size_t first_visit, end_visit;
    struct vcd_signal *value;
};

/* A signal is null until a record needs it. */
struct module_waves {
    const char *path;
    struct pipe_waves pipe;
    struct sender_waves sender;
    struct server_waves server;
    struct dram_waves dram;
    NW_VEC(struct flag_wave) flags;
    NW_VEC(struct vcd_signal *) warps;
    NW_VEC(struct declared_wave) declared;
    bool receives_txns;
};

struct waves {
    const struct view *view;
    struct vcd *vcd;
    bool is_second_pass;       /* the second pass */
    struct sender_waves total; /* only the counts and rates */
    struct {
        struct module_waves *at;
        size_t count;
    } modules;
    struct link_waves *links;
    struct nw_hash_table *declared_numbers; /* by trace_get_signal_key: 1 + the index in its module's `declared` */
    struct {
        struct vcd_signal *txn, *stage;
        NW_VEC(struct path_step) steps;
    } path;
    bool has_programs, has_txns, has_unfinished;
};

/* module_signals.c */

/* Creates the signals of `module` that are not arrays, and the elements that are named after its `port`. */
void waves_create_module_signals(struct waves *waves, uint64_t module, const char *port);
trace_visit_fn waves_visit_signal;

/* path_signals.c, for `view->followed` */

void waves_create_path_signals(struct waves *waves);
void waves_draw_path(struct waves *waves);

/* save_file.c */

/* Call last: it sorts the lists of `waves`. */
void waves_write_save_file(const struct waves *waves);
