/* The energy of DRAM devices, from their commands and datasheet currents: a standby current for each state, and for
 * each command its current above standby, for its duration. */
#include <math.h>
#include <string.h>

#include "model/energy/energy.h"
#include "model/energy/meter.h"

struct dram_energy {
    struct energy_meter meter;
    uint32_t VDD;                                            /* in mV */
    uint32_t IDD0, IDD2P, IDD2N, IDD3N, IDD4R, IDD4W, IDD5B; /* in uA */
    uint64_t rated_hz;
};

/* One channel's commands, and its cycles in each state. */
struct activity {
    double activations, read_bursts, write_bursts, all_bank_refreshes;
    double open_cycles, power_down_cycles, precharged_cycles;
};

static double read_stat(struct nw_module *dram, const char *name)
{
    return (double)nw_read_stat(dram, energy_find_stat(dram->class, name));
}

static double get_param(const struct nw_module *dram, const char *name)
{
    return (double)nw_get_param(dram, name);
}

static double count_all_bank_refreshes(struct nw_module *dram)
{
    bool is_per_bank =
        !strcmp(nw_find_param(dram->class, "refresh")->choices[nw_get_param(dram, "refresh")], "per_bank");
    double bank_count = get_param(dram, "sids") * get_param(dram, "groups") * get_param(dram, "banks");
    return read_stat(dram, "refreshes") / (is_per_bank ? bank_count : 1);
}

static struct activity measure_activity(struct nw_module *dram, nw_time end)
{
    double cycles = (double)end * (double)dram->clock->hz / NW_PS_PER_SECOND;
    double read_bytes = read_stat(dram, "read_bytes"), bytes = read_bytes + read_stat(dram, "write_bytes");
    double bursts = read_stat(dram, "data_cycles") / get_param(dram, "tBL");
    struct activity activity = {
        .activations = read_stat(dram, "activations"),
        .read_bursts = bytes > 0 ? bursts * read_bytes / bytes : 0,
        .all_bank_refreshes = count_all_bank_refreshes(dram),
        .power_down_cycles = fmin(cycles, read_stat(dram, "power_down_cycles")),
    };
    activity.write_bursts = bursts - activity.read_bursts;
    /* A power-down with a row open is in both statistics. */
    activity.open_cycles = fmin(cycles - activity.power_down_cycles, read_stat(dram, "open_cycles"));
    activity.precharged_cycles = cycles - activity.open_cycles - activity.power_down_cycles;
    return activity;
}

/* Returns microcoulombs. */
static double compute_charge(const struct dram_energy *model, const struct nw_module *dram, struct activity activity)
{
    double row_cycles = get_param(dram, "tRC"), active_cycles = fmin(row_cycles, get_param(dram, "tRAS"));
    double activation =
        model->IDD0 * row_cycles - model->IDD3N * active_cycles - model->IDD2N * (row_cycles - active_cycles);
    double current_cycles = activity.activations * fmax(0, activation) +
                            activity.all_bank_refreshes * (model->IDD5B - model->IDD3N) * get_param(dram, "tRFCab") +
                            activity.open_cycles * model->IDD3N + activity.precharged_cycles * model->IDD2N +
                            activity.power_down_cycles * model->IDD2P;
    /* A burst's current is proportional to the clock, so its charge is that at the rated clock. */
    double burst_currents =
        activity.read_bursts * (model->IDD4R - model->IDD3N) + activity.write_bursts * (model->IDD4W - model->IDD3N);
    return current_cycles / (double)dram->clock->hz + burst_currents * get_param(dram, "tBL") / (double)model->rated_hz;
}

static double compute_dram_joules(const struct energy_meter *meter, nw_time end)
{
    const struct dram_energy *model = (const struct dram_energy *)meter;
    double microcoulombs = 0;
    NW_EACH (dram, &meter->charged)
        microcoulombs += compute_charge(model, *dram, measure_activity(*dram, end));
    return microcoulombs * 1e-6 * model->VDD * 1e-3;
}

static bool dram_energy_setup(struct nw_module *module, struct nw_error *error)
{
    struct dram_energy *model = (struct dram_energy *)module;
    model->meter.compute_joules = compute_dram_joules;
    if (!energy_select_modules(&model->meter, error))
        return false;
    if (!model->meter.charged.count || strcmp(model->meter.charged.at[0]->class->name, "dram") != 0)
        return nw_fail(error, "modules is '%s', which selects no module of the class dram", model->meter.selector);
    return nw_min(nw_min(model->IDD4R, model->IDD4W), model->IDD5B) >= model->IDD3N ||
           nw_fail(error, "IDD4R, IDD4W and IDD5B must each be at least IDD3N, which is %s",
                   nw_value_format(model->IDD3N, NW_CURRENT).text);
}

#define CURRENT(name, text) NW_PARAM(struct dram_energy, name, NW_CURRENT, nullptr, 0, 100000000, text)

const struct nw_class dram_energy_class = {
    .name = "dram_energy",
    .help = "The energy of DRAM devices, from their commands and the currents of one channel.",
    .size = sizeof(struct dram_energy),
    .setup = dram_energy_setup,
    .release = energy_release_meter,
    // clang-format off
    .params = NW_PARAMS(
        NW_TEXT_AS("modules", struct dram_energy, meter.selector, "dram",
                   "The channels: their class, or a path that may have '*'."),
        NW_PARAM(struct dram_energy, VDD, NW_VOLTAGE, nullptr, 0, 10000, "Supply voltage."),
        CURRENT(IDD0, "One ACT and one PRE in each tRC."),
        CURRENT(IDD2P, "Power-down."),
        CURRENT(IDD2N, "Standby, with all banks precharged."),
        CURRENT(IDD3N, "Standby, with a row open."),
        CURRENT(IDD4R, "Continuous reads."),
        CURRENT(IDD4W, "Continuous writes."),
        CURRENT(IDD5B, "Continuous all-bank refresh; a per-bank refresh takes one bank's share."),
        NW_PARAM_AS("rated_clock", struct dram_energy, rated_hz, NW_HERTZ, nullptr, NW_MIN_CLOCK_HZ, NW_MAX_CLOCK_HZ,
                    "The clock at which IDD4R and IDD4W apply.")),
    // clang-format on
};
