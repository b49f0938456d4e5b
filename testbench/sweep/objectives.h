/* Compares the points of a sweep: by objectives, and against a baseline row. */
#pragma once

#include "testbench/sweep/results.h"

struct objective {
    const char *title; /* of a column of results.csv */
    bool maximize;
    struct column column;
    double *values; /* by point; NaN unless it is ok and has a number there */
};

/* Initialize `list` and `baseline`. */
struct objectives {
    NW_VEC(struct objective) list;
    const char *baseline; /* a row's name or number; may be null */
    /* Point p is compared with `baseline_point + p % baseline_period`: a name covers every value of each --vary. */
    size_t baseline_point, baseline_period;
    NW_VEC(size_t) ranking; /* the points of `front`, and then the others that have values, from the best */
    NW_VEC(size_t) front;   /* the points that no other dominates, from the best in the first objective */
};

/* Call before grid_add_seeds. */
[[nodiscard]] bool objectives_find_baseline(struct objectives *objectives, const struct grid *grid,
                                            struct nw_error *error);
/* Adds the columns "speedup" and "pareto" if they apply, finds the front, and finalizes `results`. Fails if points are
 * ok, but none has a number for an objective. */
[[nodiscard]] bool objectives_evaluate(struct objectives *objectives, struct results *results,
                                       const struct plugins *plugins, struct nw_error *error);
void objectives_release(struct objectives *objectives);
