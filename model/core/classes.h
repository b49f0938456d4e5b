/* The module classes of model/core/. */
#pragma once

#include "model/engine/class.h"

extern const struct nw_class compute_class;
extern const struct nw_class launcher_class;
extern const struct nw_class matrix_class;
extern const struct nw_class mte_class;
extern const struct nw_class nddma_class;
extern const struct nw_class rob_class;
extern const struct nw_class scalar_class;
extern const struct nw_class simt_class;
extern const struct nw_class vector_class;
