/* The entry and exit of a __simd_vf__ function. */
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/dump.h"

void nw_asc_begin_vector_function(void)
{
    struct device_core *device = get_running_core();
    nw_begin_vector_function(device->core, device->site, false, 0);
}

void nw_asc_end_vector_function(void)
{
    struct device_core *device = get_running_core();
    nw_end_vector_function(device->core, device->site);
    print_deferred_dumps(device);
}
