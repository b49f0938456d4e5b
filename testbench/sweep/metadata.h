/* sweep.json: what was swept, and the group, unit and meaning of each column of results.csv. */
#pragma once

#include "model/base/output_file.h"
#include "testbench/sweep/objectives.h"

/* Call after results_finalize. */
[[nodiscard]] bool sweep_write_metadata(const struct results *results, const struct objectives *objectives,
                                        const struct run_options *options, const struct nw_output *output,
                                        struct nw_error *error);
