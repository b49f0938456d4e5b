#include "testbench/session/class_registry.h"

#include "model/energy/energy.h"

/* This is the order of a summary's `stats` and of the columns of results.csv, which users' scripts may depend on.
 * Append new classes at the end. */
// clang-format off
const struct nw_class *const builtin_classes[] = {
    &dram_class,
    &aa_class,
    &biu_class,
    &uplink_class,
    &pcie_class,
    &mlu_link_class,
    &crossbar_class,
    &proxy_class,
    &ring_class,
    &barrier_class,
    &ffts_class,
    &flags_class,
    &compute_class,
    &launcher_class,
    &matrix_class,
    &mte_class,
    &nddma_class,
    &rob_class,
    &scalar_class,
    &scratchpad_class,
    &simt_class,
    &simt_cache_class,
    &vector_class,
    &smmu_class,
    &cache_class,
    &dcache_class,
    &icache_class,
    &ndcache_class,
    &vf_cache_class,
    &ha_class,
    &l2_class,
    &replayer_class,
    &sram_class,
    &traffic_class,
    &energy_term_class,
    &dram_energy_class,
    nullptr,
};
// clang-format on
