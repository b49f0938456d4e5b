/* The records of a sweep's points as one table, independent of the order in which they arrive. */
#pragma once

#include "testbench/session/run.h"
#include "testbench/sweep/grid.h"

struct column {
    const char *group, *name; /* the keys of its value in a record */
    const char *title;        /* its name, or "group.name" if another column has that */
    bool is_primary;          /* a varied name, the status, the time, a result, or derived from those */
};

struct results {
    const struct grid *grid;
    char **records; /* by point, as JSON text, which takes a tenth of the memory; null until completed */
    size_t completed_count, ok_count, idle_count; /* idle points are ok, but did nothing */
    enum exit_status exit_status;                 /* the maximum over the completed points */
    size_t seed_count;                            /* the number of runs that each record averages */
    double *seed_times_ns; /* by point, then by seed; negative unless that run is ok. Set by seeds_aggregate. */
    NW_VEC(struct column) columns;
    struct nw_arena arena;
};

struct results results_create(const struct grid *grid);
void results_release(struct results *results);

void results_store(struct results *results, size_t point, const json_t *record);
/* Adds `values` to `group` in the record of a completed point. Takes ownership of `values`. */
void results_annotate(struct results *results, size_t point, const char *group, json_t *values);
/* Selects the columns. Call after the last record is stored, and again after results_annotate. */
void results_finalize(struct results *results);

/* Returns a new copy of the record, with the group "vary" added. A point with no record counts as interrupted. */
json_t *results_get_record(const struct results *results, size_t point);

/* Negative unless the point is ok. */
double results_get_time_ns(const struct results *results, size_t point);

/* null if the point has no such value. */
static inline json_t *column_get_value(const struct column *column, const json_t *record)
{
    return json_object_get(json_object_get(record, column->group), column->name);
}
