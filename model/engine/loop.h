/* The libevent loop that drives a wheel in slices. Between slices it serves signals, the
 * wall-clock limit and whatever else is added to `base`. Simulated time never depends on it. */
#pragma once

#include <signal.h>
#include <sys/time.h>

#include "model/engine/sim.h"

struct event;
struct event_base;

constexpr int NW_STOP_SIGNAL_COUNT = 3;

struct nw_loop {
    struct event_base *base;
    enum nw_stop stop;    /* NW_TIMED_OUT or NW_INTERRUPTED, once either has happened */
    bool received_sighup; /* so the interrupt did not come from the user */

    struct event *slice, *deadline, *signals[NW_STOP_SIGNAL_COUNT];
    bool catches_signals;
    sigset_t caught_signals;
    double deadline_seconds; /* 0 for none */
    struct nw_sim *sim;      /* while it runs */
    enum nw_stop outcome;
};

/* Returns null if the host has no file descriptors left. */
[[nodiscard]] struct nw_loop *nw_loop_new(void);
void nw_loop_free(struct nw_loop *loop);

/* SIGINT, SIGTERM and SIGHUP then set `stop` and break the loop. One loop of a process may do this. */
void nw_loop_catch_signals(struct nw_loop *loop);
/* Returns those three signals, without SIGHUP if it is ignored, as under nohup. Other threads must block them. */
sigset_t nw_get_stop_signals(void);
/* Sets `stop` and breaks the loop after `seconds` of wall time. */
void nw_loop_set_timeout(struct nw_loop *loop, double seconds);
struct timeval nw_seconds_to_timeval(double seconds);

/* Never returns NW_RUNNING. */
enum nw_stop nw_loop_run(struct nw_loop *loop, struct nw_sim *sim);

/* Handles pending events without blocking, and returns `stop`: for long work between runs. During a run
 * it checks only signals and the timeout, and ends the current slice early. */
enum nw_stop nw_loop_poll(struct nw_loop *loop);
