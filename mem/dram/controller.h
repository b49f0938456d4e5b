/* The state of the controller of one DRAM channel.
 *
 * The controller has its own time, `now`. A command has no external effect until its data is due, so the
 * module evaluates the controller lazily, and advances it before each arrival and each response. */
#pragma once

#include "mem/dram/address_decoder.h"
#include "mem/dram/rules.h"
#include "model/base/queue.h"
#include "model/protocol/mem.h"

enum dram_page_policy { PAGE_OPEN, PAGE_CLOSED, PAGE_ADAPTIVE };
enum dram_refresh_mode { REFRESH_NONE, REFRESH_ALL_BANK, REFRESH_PER_BANK };

/* The bursts of one transaction that are in one row. */
struct dram_row_request {
    struct dram_row_request *next;    /* in its queue */
    struct dram_row_request *sibling; /* a circular list of the transaction's unfinished row requests */
    struct mem_txn *txn;
    nw_cycle arrival_cycle, finish_cycle;
    uint64_t rank; /* arrival order, with the bank in the low bits; the lowest rank has priority */
    struct dram_address address;
    uint8_t burst_count;
    bool is_write;
};

struct dram_queue {
    NW_QUEUE_OF(struct dram_row_request);
};

struct dram_bank {
    alignas(NW_CACHE_LINE) struct dram_queue queue;
    struct dram_row_request **hit; /* the link to the next request that hits the open row, or null */
    uint32_t open_row;             /* while the bank waits for an ACT, the row to open */
    uint32_t latest_row;
    uint32_t bypass_count; /* row hits served ahead of the first request */
    uint8_t locality;      /* a saturating count of whether arrivals repeat `latest_row` */
    /* A bit for each row modulo 32, since the queue was last empty: rows requested, and rows requested repeatedly. */
    uint32_t rows, repeated_rows;
    uint64_t activations, bursts;
};

/* The banks that need one class of command. None of them can issue it before `not_before`. */
struct dram_candidates {
    uint64_t banks;
    nw_cycle not_before;
};

struct dram_refresh_state {
    nw_cycle next_action_at; /* the next refresh, power-down or power-up */
    nw_cycle refresh_due;    /* the nominal cycle, regardless of how late the last refresh was */
    nw_cycle refresh_at;
    nw_cycle interval;
    nw_cycle idle_since;      /* the end of the last data transfer, or the last refresh */
    nw_cycle disturbed_at;    /* the last precharge or late refresh */
    nw_cycle settling_cycles; /* how long after `disturbed_at` other commands may still be delayed */
    nw_cycle min_power_up_at, power_down_counted_until;
    nw_cycle next_round_at[DRAM_MAX_SIDS];
    unsigned next_bank;
    bool is_powered_down;
};

struct dram_controller {
    nw_cycle now;
    struct dram_candidates columns, activates, precharges;
    /* Bank masks: a row is open; it is not accessed since its ACT; the next request is a write; a refresh is due. */
    uint64_t open_banks, unaccessed_banks, write_banks, refresh_due_banks;
    uint64_t arrivals;
    uint64_t
        unfinished[2]; /* reads, writes; 64-bit because GCC would merge two 32-bit tests into one load, which stalls */
    uint32_t overtaking_bursts, buffered_writes;
    struct dram_queue finished; /* the last row request of each transaction, until the module removes it */

    struct dram_queue buffered; /* writes that wait for a drain */

    const struct nw_module *module;
    struct nw_probe probe;
    uint64_t data_cycles, row_hits, activations, refreshes, power_downs, power_down_cycles;
    /* Cycles with a row open, up to `open_counted_until`. */
    nw_cycle open_cycles, open_counted_until;

    enum dram_page_policy page_policy;
    enum dram_refresh_mode refresh_mode;
    uint32_t row_hit_limit, overtake_limit, write_batch, write_patience, power_down_after;
    struct dram_geometry geometry;
    struct dram_datasheet datasheet;

    struct dram_refresh_state refresh_state;
    struct dram_address_decoder decoder;
    /* Copied from each candidate bank's next request, which has usually left the host's cache while it was queued. */
    uint8_t remaining_bursts[DRAM_MAX_BANKS];
    uint64_t ranks[DRAM_MAX_BANKS];
    struct dram_timing timing;
    struct dram_bank banks[DRAM_MAX_BANKS];
};

static inline bool dram_is_idle(const struct dram_controller *controller)
{
    return !controller->unfinished[false] && !controller->unfinished[true];
}

/* Returns the cycles before `cycle` in which a row was open. */
static inline nw_cycle dram_count_open_cycles(const struct dram_controller *controller, nw_cycle cycle)
{
    bool is_open = controller->open_banks && cycle > controller->open_counted_until;
    return controller->open_cycles + (is_open ? cycle - controller->open_counted_until : 0);
}

extern const struct nw_signal dram_signals[];

/* These two also set the signals, whose listener must therefore listen to `probe` too. */

/* Call after the timing rules have recorded `command`. */
void dram_report_command(const struct dram_controller *controller, enum dram_command command,
                         struct dram_address address, nw_cycle cycle);
/* Reports the data of the next `count` bursts of `request`, `stride` cycles apart, and all their commands but the last.
 */
void dram_report_bursts(const struct dram_controller *controller, const struct dram_row_request *request,
                        nw_cycle first, nw_cycle stride, unsigned count);

DRAM_INLINE void dram_issue_command(struct dram_controller *controller, enum dram_command command,
                                    struct dram_address address, nw_cycle cycle)
{
    dram_timing_record(&controller->timing, &controller->datasheet, command, address.bank, cycle);
    if (nw_unlikely(nw_has_listeners(&controller->probe)))
        dram_report_command(controller, command, address, cycle);
}
