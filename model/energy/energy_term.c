/* One term of a class's energy: a coefficient times a statistic, plus static power times the elapsed time. */
#include <stdlib.h>
#include <string.h>

#include "model/energy/energy.h"
#include "model/energy/meter.h"

struct counter {
    struct nw_module *module;
    const struct nw_stat *stat;
};

struct energy_term {
    struct energy_meter meter;
    const char *statistic;
    uint64_t energy_fj, power_uw, power_per_mib_uw;
    bool is_optional;
    double static_watts; /* of all charged modules */
    NW_VEC(struct counter) counters;
};

static double compute_term_joules(const struct energy_meter *meter, nw_time end)
{
    const struct energy_term *term = (const struct energy_term *)meter;
    double count = 0;
    NW_EACH (counter, &term->counters)
        count += (double)nw_read_stat(counter->module, counter->stat);
    return count * (double)term->energy_fj * 1e-15 + term->static_watts * (double)end / NW_PS_PER_SECOND;
}

static bool select_counters(struct energy_term *term, struct nw_error *error)
{
    const struct nw_module *base = &term->meter.base;
    if (!*term->statistic)
        return !term->energy_fj || nw_fail(error, "energy is set, but statistic is empty");
    char *selector = nw_arena_copy_string(base->arena, term->statistic), *name = strrchr(selector, '.');
    if (!name)
        return nw_fail(error, "statistic is '%s', but must be CLASS.NAME or PATH.NAME", term->statistic);
    *name++ = '\0';
    NW_EACH (module, &base->sim->modules) {
        if (!energy_is_selected(selector, *module))
            continue;
        const struct nw_stat *stat = energy_find_stat((*module)->class, name);
        if (!stat)
            return nw_fail(error, "%s has no statistic '%s'", (*module)->path, name);
        nw_push(&term->counters, (struct counter){*module, stat});
    }
    return term->counters.count || term->is_optional ||
           nw_fail(error, "statistic is '%s', which selects no module", term->statistic);
}

static bool sum_static_power(struct energy_term *term, struct nw_error *error)
{
    NW_EACH (module, &term->meter.charged) {
        const struct nw_param *size = term->power_per_mib_uw ? nw_find_param((*module)->class, "size") : nullptr;
        if (term->power_per_mib_uw && (!size || size->unit != NW_BYTES))
            return nw_fail(error, "power_per_mib is set, but %s has no parameter 'size' in bytes", (*module)->path);
        double mib = size ? (double)nw_get_param(*module, "size") / (1 << 20) : 0;
        term->static_watts += ((double)term->power_uw + mib * (double)term->power_per_mib_uw) * 1e-6;
    }
    return true;
}

static bool energy_term_setup(struct nw_module *module, struct nw_error *error)
{
    struct energy_term *term = (struct energy_term *)module;
    term->meter.compute_joules = compute_term_joules;
    if (!energy_select_modules(&term->meter, error))
        return false;
    if (!term->meter.charged.count)
        return term->is_optional || nw_fail(error, "modules is '%s', which selects no module", term->meter.selector);
    return select_counters(term, error) && sum_static_power(term, error);
}

static void energy_term_release(struct nw_module *module)
{
    free(((struct energy_term *)module)->counters.at);
    energy_release_meter(module);
}

constexpr uint64_t MAX_ENERGY_FJ = 1000000000000;
constexpr uint64_t MAX_POWER_UW = 1000000000;

const struct nw_class energy_term_class = {
    .name = "energy_term",
    .help = "One term of a class's energy: a coefficient times a statistic, plus static power.",
    .size = sizeof(struct energy_term),
    .setup = energy_term_setup,
    .release = energy_term_release,
    // clang-format off
    .params = NW_PARAMS(
        NW_TEXT_AS("modules", struct energy_term, meter.selector, nullptr,
                   "The modules that it charges: a class, or a path that may have '*'."),
        NW_TEXT(struct energy_term, statistic, "", "CLASS.NAME or PATH.NAME; it may be that of other modules."),
        NW_PARAM_AS("energy", struct energy_term, energy_fj, NW_ENERGY, "0", 0, MAX_ENERGY_FJ,
                    "For each unit of the statistic."),
        NW_PARAM_AS("power", struct energy_term, power_uw, NW_POWER, "0", 0, MAX_POWER_UW, "Static power of each module."),
        NW_PARAM_AS("power_per_mib", struct energy_term, power_per_mib_uw, NW_POWER, "0", 0, MAX_POWER_UW,
                    "Static power of each MiB of a module's size."),
        NW_SWITCH_AS("optional", struct energy_term, is_optional, "false", "Selecting no module is not an error.")),
    // clang-format on
};
