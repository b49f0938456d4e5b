/* Sets the signals that a module's descriptor declares. `signal` is an index into that list, or NW_ELEMENT of one.
 * Unless the module is recorded, a call tests one flag and does not evaluate its other arguments. Times are cycles
 * of the module's clock, and may be in the past or the future. */
#pragma once

#include "model/engine/probe.h"

/* One element of a signal whose name has a placeholder. */
#define NW_ELEMENT(signal, index) ((uint64_t)(index) << 32 | (signal))

/* The value that makes a signal idle. */
constexpr uint64_t NW_IDLE_VALUE = UINT64_MAX;

/* The signal has `value` from cycle `start` until its next nw_set_signal, whose `start` must not be earlier. */
#define nw_set_signal(module, signal, value, start) \
    (nw_is_recorded(module) ? nw_report_signal(module, signal, (uint64_t)(value), start, NW_NEVER) : (void)0)

/* The signal has `value` for `cycles`, and at least one, from cycle `start`. Pulses may overlap. */
#define nw_pulse_signal(module, signal, value, start, cycles) \
    (nw_is_recorded(module) ? nw_report_signal(module, signal, (uint64_t)(value), start, cycles) : (void)0)

/* Guards work that only computes the values of signals. */
#define nw_is_recorded(module) nw_unlikely((module)->is_recorded)

struct nw_signal_event {
    uint32_t signal, element;
    uint64_t value;
    nw_time start, end; /* `end` is NW_NEVER for nw_set_signal */
};

/* Each struct nw_signal_event of the modules whose `is_recorded` the listener has set. */
extern const struct nw_topic nw_signal_topic;

[[gnu::cold]] void nw_report_signal(const struct nw_module *module, uint64_t signal, uint64_t value, nw_cycle start,
                                    nw_cycle cycles);
