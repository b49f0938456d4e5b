#include "testbench/runtime/energy.h"

#include "model/energy/energy.h"
#include "testbench/runtime/state.h"

json_t *nw_runtime_collect_energy(const struct nw_runtime *runtime)
{
    return energy_collect(runtime->session.sim, runtime->session.end);
}
