/* A run that is driven by a DRAM trace. */
#include "mem/classes.h"
#include "testbench/output/output_directory.h"
#include "testbench/session/session.h"
#include "traces/classes.h"
#include "traces/dram/replayer.h"

static struct nw_module *find_replayer(struct session *session)
{
    struct nw_module *replayer = nullptr;
    size_t count = 0;
    NW_EACH (module, &session->sim->modules) {
        if ((*module)->class == &replayer_class) {
            replayer = *module;
            count++;
        }
    }
    if (count == 1)
        return replayer;
    nw_fail(&session->error, "replay needs a chip with one replayer, such as hbm3, hbm2 or hbm3_stack; %s has %zu",
            session->chip_name, count);
    return nullptr;
}

/* The fraction of the time up to `end` during which the DRAM data buses were busy. */
static double compute_bandwidth_fraction(struct nw_sim *sim, nw_time end)
{
    uint64_t busy_cycles = 0, cycles = 0;
    NW_EACH (module, &sim->modules)
        if ((*module)->class == &dram_class)
            cycles += nw_time_to_cycle((*module)->clock, end);
    bool has_statistic = cycles && nw_sim_stat(sim, "dram.data_cycles", &busy_cycles, &(struct nw_error){});
    return has_statistic ? (double)busy_cycles / (double)cycles : 0;
}

static void store_results(struct session *session, const struct nw_module *replayer, struct replay_totals totals)
{
    nw_time end = nw_max(totals.end, session->stop ? nw_now(session->sim) : 0);
    double read_ps = (double)totals.read_time / (double)nw_max(totals.reads, 1);
    json_t *results = session->results;
    json_object_set_new(results, "requests", json_integer((json_int_t)totals.requests));
    json_object_set_new(results, "total_ck", json_integer((json_int_t)nw_time_to_cycle(replayer->clock, end)));
    json_object_set_new(results, "bw_fraction", json_real(compute_bandwidth_fraction(session->sim, end)));
    json_object_set_new(results, "mean_read_latency_ck",
                        json_real(read_ps * (double)replayer->clock->hz / NW_PS_PER_SECOND));
}

static void replay_trace(struct session *session, struct nw_module *replayer)
{
    bool should_run =
        replayer_open(replayer, session->options->input, &session->error) && !session->options->check_only;
    enum nw_stop stop = should_run ? session_advance(session) : NW_HALTED;
    struct replay_totals totals = replayer_close(replayer);
    if (stop == NW_IDLE && totals.unfinished)
        session_report_deadlock(session);
    store_results(session, replayer, totals);
}

static bool check_input_not_overwritten(const struct run_options *options, struct nw_error *error)
{
    if (options->dram_trace && is_same_file(options->input, options->dram_trace))
        return nw_fail(error, "--dram-trace would overwrite %s, the trace to replay", options->input);
    return true;
}

struct run_outcome run_replay(const struct run_options *options)
{
    struct session session;
    if (session_begin(&session, options) && check_input_not_overwritten(options, &session.error) &&
        session_build(&session, "hbm3", options->settings) &&
        chip_check_settings_used(&session.chip, nullptr, options->settings, &session.error)) {
        struct nw_module *replayer = find_replayer(&session);
        if (replayer)
            replay_trace(&session, replayer);
    }
    return session_end(&session);
}
