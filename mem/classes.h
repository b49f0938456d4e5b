/* The module classes of mem/. */
#pragma once

#include "model/engine/class.h"

extern const struct nw_class dram_class;
extern const struct nw_class cache_class;
extern const struct nw_class dcache_class;
extern const struct nw_class icache_class;
extern const struct nw_class ndcache_class;
extern const struct nw_class vf_cache_class;
extern const struct nw_class ha_class;
extern const struct nw_class l2_class;
extern const struct nw_class scratchpad_class;
extern const struct nw_class simt_cache_class;
extern const struct nw_class sram_class;
