/* The points of a sweep: the Cartesian product of the rows of the points file and the values of each --vary. */
#pragma once

#include "model/engine/netlist.h"

constexpr int GRID_MAX_POINTS = 100000;

struct axis {
    const char *name;
    NW_VEC(const char *) values;
    size_t stride;         /* number of points between consecutive values */
    bool from_points_file; /* all such axes advance together */
    bool is_label;         /* the column `name` of the points file, which sets nothing */
};

/* The axes of a sensitivity grid. Point 0 is the baseline; each other point perturbs one parameter. */
enum { SENSITIVITY_NAME, SENSITIVITY_FROM, SENSITIVITY_TO, SENSITIVITY_AXIS_COUNT };

struct grid {
    NW_VEC(struct axis) axes; /* the last changes fastest */
    size_t point_count;
    size_t seed_count; /* consecutive points that differ only in their seed; 1 unless grid_add_seeds was called */
    bool is_sensitivity;
    const char *points_file; /* may be null */
    NW_VEC(int) row_lines;   /* the line number of each row of `points_file` */
    struct nw_arena arena;
};

/* The text of each of `varied` is a list of values and ranges. Release `grid` even on failure. */
[[nodiscard]] bool grid_init(struct grid *grid, const char *points_file, struct nw_overrides varied,
                             struct nw_error *error);
void grid_release(struct grid *grid);

/* Repeats each point `seed_count` times. */
[[nodiscard]] bool grid_add_seeds(struct grid *grid, size_t seed_count, struct nw_error *error);
void grid_remove_seeds(struct grid *grid);

/* For messages that count the points while they are repeated. */
static inline const char *grid_get_run_noun(const struct grid *grid)
{
    return grid->seed_count > 1 ? "runs" : "points";
}

/* Returns null if the points have no names. */
const struct axis *grid_find_label_axis(const struct grid *grid);

/* Returns null if an axis is already named `name`. */
struct axis *grid_add_axis(struct grid *grid, const char *name);

static inline const char *axis_get_value(const struct axis *axis, size_t point)
{
    return axis->values.at[point / axis->stride % axis->values.count];
}
