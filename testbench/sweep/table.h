/* Writes and prints the finalized results of a sweep. */
#pragma once

#include "model/base/output_file.h"
#include "testbench/sweep/objectives.h"

/* No text in the file can become a spreadsheet formula. */
[[nodiscard]] bool table_write_csv(const struct results *results, const struct nw_output *output,
                                   struct nw_error *error);
/* An array with an object for each row. Each has every column; an empty cell is null. */
void table_print_json(const struct results *results, FILE *stream);
/* Prints the first rows of the primary columns. */
void table_print(const struct results *results, FILE *stream);
/* Prints the best point or the Pareto front, and each axis that had no effect. */
void table_print_summary(const struct results *results, const struct objectives *objectives, FILE *stream);
