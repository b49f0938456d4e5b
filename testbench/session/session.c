#include "testbench/session/session.h"

#include <event2/event.h>
#include <stdlib.h>

#include "model/base/host_clock.h"
#include "model/lua/sandbox/sandbox.h"
#include "model/protocol/flow.h"
#include "testbench/session/data_paths.h"
#include "testbench/session/netlist_cache.h"
#include "testbench/session/run_files.h"
#include "testbench/session/summary_builder.h"
#include "testbench/session/warnings.h"
#include "traces/record/writer.h"

static void count_transaction(void *context, const struct nw_module *, const void *event)
{
    struct transaction_totals *totals = context;
    const struct mem_txn *txn = event;
    totals->transactions++;
    totals->last_end = nw_max(totals->last_end, txn->ended);
    if (txn->op != MEM_READ || !(txn->flags & MEM_DMA))
        return;
    totals->dma_reads++;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        totals->entered[stage] += txn->entered[stage];
    totals->entered[STAGE_COUNT] += txn->ended;
}

static void print_progress(evutil_socket_t, short, void *context)
{
    const struct session *session = context;
    fprintf(stderr, "\033[K%.1f us simulated, %.1f M transactions\r", nw_ns(nw_now(session->sim)) / 1000,
            (double)session->totals.transactions / 1e6);
}

bool session_begin(struct session *session, const struct run_options *options)
{
    *session = (struct session){.options = options, .loop = nw_loop_new(), .results = json_object()};
    session->start_time.date_s = nw_read_clock_seconds(CLOCK_REALTIME);
    session->start_time.wall_s = nw_read_clock_seconds(CLOCK_MONOTONIC);
    session->start_time.cpu_s = nw_read_clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    if (!session->loop)
        return nw_fail(&session->error, "cannot create an event loop") || session_set_output_error(session);
    if (!options->check_only)
        nw_loop_catch_signals(session->loop);
    if (options->timeout_s > 0)
        nw_loop_set_timeout(session->loop, options->timeout_s);
    return true;
}

bool session_build(struct session *session, const char *default_chip, struct nw_overrides settings)
{
    const struct run_options *options = session->options;
    session->chip_name = options->chip ? options->chip : default_chip;
    /* A sweep kills a hung worker itself. A scenario that was stopped before it used the chip needs it for a summary.
     */
    session->chip.loop = options->netlist_cache || session->loop->stop ? nullptr : session->loop;
    if (!netlist_cache_load_chip(options->netlist_cache, &session->chip, session->chip_name, settings, options->plugins,
                                 &session->error)) {
        if (session->loop->stop)
            session->error_status = session->loop->stop == NW_INTERRUPTED ? EXIT_INTERRUPTED : EXIT_STUCK;
        return false;
    }
    session->chip.netlist->seed = (uint16_t)options->seed;
    session->sim = nw_sim_new(session->chip.netlist, options->shuffle);
    if (!session->sim)
        return nw_fail(&session->error, "%s", session->chip.netlist->error.text);
    if (options->fast && !flow_enable(session->sim, &session->error))
        return false;
    if (options->max_time)
        session->sim->time_limit = nw_min(options->max_time, NW_END_OF_TIME);
    session->tasks = task_profiles_create(session->sim);
    nw_add_listener(session->sim, &txn_topic, count_transaction, &session->totals);
    return true;
}

/* Opens the outputs only when the simulation starts, so that bad input creates no files. */
static bool start_recording(struct session *session)
{
    if (session->recording)
        return true;
    session->recording = true;
    if (session->options->show_progress) {
        session->progress_timer = event_new(session->loop->base, -1, EV_PERSIST, print_progress, session);
        event_add(session->progress_timer, &(struct timeval){.tv_usec = 500000});
    }
    return outputs_open(session);
}

static enum nw_stop run_loop(struct session *session)
{
    for (size_t i = 0; session->trace && i < session->new_buffers.count; i++)
        trace_writer_add_buffer(session->trace, session->new_buffers.at[i]);
    session->new_buffers.count = 0;
    return nw_loop_run(session->loop, session->sim);
}

enum nw_stop session_advance(struct session *session)
{
    if (session->stop)
        return session->stop;
    enum nw_stop stop = start_recording(session) ? run_loop(session) : NW_HALTED;
    if (stop > NW_PAUSED)
        session->stop = stop;
    return stop;
}

void session_report_deadlock(struct session *session)
{
    nw_sim_report_stuck(session->sim);
    if (session->sim->stop != NW_HALTED)
        nw_report(session->sim, NW_DEADLOCK, 0, 0,
                  "no event is pending, but work is unfinished; check the chip's links");
    session->stop = NW_HALTED;
}

/* Write-backs and prefetches may outlast the last task; if only they reach the time limit, the run succeeds. */
static void drain_simulation(struct session *session)
{
    bool finished = !session->stop;
    if (!start_recording(session))
        return;
    while (session_advance(session) == NW_PAUSED)
        ;
    if (finished && session->end && session->stop == NW_TIME_LIMIT)
        session->stop = NW_RUNNING;
    if (session->stop == NW_TIME_LIMIT)
        session->end = session->sim->time_limit;
    else if (session->stop)
        session->end = nw_max(session->end, nw_now(session->sim));
    else if (!session->end)
        session->end = session->totals.last_end;
}

void session_record_files(const struct session *session, const struct nw_sandbox *sandbox)
{
    if (!sandbox)
        return;
    warnings_emit(sandbox, session->options->warnings);
    if (session->options->files_read)
        NW_EACH (path, &sandbox->files)
            json_object_set_new_nocheck(session->options->files_read, *path, json_null());
}

struct run_outcome session_end(struct session *session)
{
    struct run_outcome outcome = {};
    session_record_files(session, session->chip.sandbox);
    if (session->options->inspect_netlist && session->sim && !nw_has_error(&session->error))
        session->options->inspect_netlist(session->chip.netlist, session->options->context);
    bool needs_outputs = session->sim && !nw_has_error(&session->error) && !session->options->check_only;
    if (needs_outputs)
        drain_simulation(session);
    checker_free(session->checker);
    outcome.timed_out = session->stop == NW_TIMED_OUT;
    outputs_close(session);
    if (needs_outputs && !nw_has_error(&session->error)) {
        outcome.summary = summary_create(session, &outcome.exit_status);
        outputs_commit(session, outcome.summary);
    }
    if (nw_has_error(&session->error)) {
        outcome.exit_status = session->error_status ? session->error_status : EXIT_BAD_INPUT;
        outcome.error = session->error;
        data_shorten_error_paths(&outcome.error);
    }

    if (session->progress_timer) {
        fputs("\033[K", stderr);
        event_free(session->progress_timer);
    }
    outputs_release(session);
    free(session->new_buffers.at);
    json_decref(session->results);
    task_profiles_release(session->tasks);
    nw_sim_free(session->sim);
    nw_loop_free(session->loop);
    chip_free(&session->chip);
    return outcome;
}
