/* Writes the requests that a simulation's DRAM channels accept as a DRAMsim3 trace: a line for each
 * burst, with its address as the sender gave it and the cycle of the channel's clock. */
#pragma once

#include "model/base/output_file.h"
#include "model/engine/sim.h"

struct dram_export;

/* Starts writing the temporary file of `output`, gzipped if its path ends in ".gz". Returns null on an error. */
[[nodiscard]] struct dram_export *dram_export_open(struct nw_sim *sim, const struct nw_output *output,
                                                   struct nw_error *error);
/* Frees `export`; the simulation must not run again. Returns false if any write failed. */
[[nodiscard]] bool dram_export_close(struct dram_export *export, struct nw_error *error);
