#include "model/energy/energy.h"

#include "model/energy/meter.h"

static void add_joules(json_t *totals, const char *key, double joules)
{
    json_t *total = json_object_get(totals, key);
    if (total)
        json_real_set(total, json_real_value(total) + joules);
    else
        json_object_set_new(totals, key, json_real(joules));
}

json_t *energy_collect(const struct nw_sim *sim, nw_time end)
{
    json_t *totals = json_pack("{sf}", "total", 0.0);
    NW_EACH (module, &sim->modules) {
        if ((*module)->class != &energy_term_class && (*module)->class != &dram_energy_class) {
            add_joules(totals, (*module)->class->name, 0);
            continue;
        }
        const struct energy_meter *meter = NW_SELF(*module, struct energy_meter);
        if (meter->charged.count) {
            double joules = meter->compute_joules(meter, end);
            add_joules(totals, meter->charged.at[0]->class->name, joules);
            add_joules(totals, "total", joules);
        }
    }
    return totals;
}
