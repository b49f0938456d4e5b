/* The module classes of bus/. */
#pragma once

#include "model/engine/class.h"

extern const struct nw_class aa_class;
extern const struct nw_class biu_class;
extern const struct nw_class crossbar_class;
extern const struct nw_class mlu_link_class;
extern const struct nw_class pcie_class;
extern const struct nw_class proxy_class;
extern const struct nw_class ring_class;
extern const struct nw_class smmu_class;
extern const struct nw_class traffic_class;
extern const struct nw_class uplink_class;
