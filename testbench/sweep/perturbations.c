#include "testbench/sweep/perturbations.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/dispatch/dispatch.h"

constexpr int PERTURBATION_DIVISOR = 4;

static bool is_latency_or_depth(const struct nw_param *param)
{
    static const char depths[] = "*@(outstanding|queue|buffer|buffers|window|depth|walkers|ranges)";
    return param->kind == NW_NUMBER && (param->unit == NW_CYCLES || param->unit == NW_TIME ||
                                        (param->unit == NW_COUNT && !fnmatch(depths, param->name, FNM_EXTMATCH)));
}

/* A parameter of one instance, or of one link that leaves it. */
struct target {
    const struct nw_instance *instance;
    const struct nw_endpoint *sender; /* null for a parameter of the instance */
    const struct nw_param *param;
    uint64_t value;
    bool is_covered; /* an earlier name selects it, even one that --only excludes */
};

struct grid_builder {
    struct grid *grid;
    const char *only;
    NW_VEC(struct target) targets;
};

static uint64_t get_param_value(const struct nw_instance *instance, const struct nw_param *param)
{
    struct nw_setting setting = instance->settings[param - instance->class->params];
    if (!setting.input.text)
        nw_param_parse(param, param->default_text, instance->clock->frequency.value, &setting.value,
                       &(struct nw_error){});
    return setting.value;
}

static void collect_targets(struct grid_builder *builder, const struct nw_netlist *netlist)
{
    NW_EACH (instance, &netlist->instances)
        NW_EACH_DECLARED (param, (*instance)->class->params)
            nw_push(&builder->targets,
                    (struct target){.instance = *instance,
                                    .param = param,
                                    .value = is_latency_or_depth(param) ? get_param_value(*instance, param) : 0});
    NW_EACH (entry, &netlist->wires) {
        const struct nw_wire *wire = *entry;
        nw_push(&builder->targets, (struct target){wire->from.instance, &wire->from, &nw_wire_params[NW_WIRE_LATENCY],
                                                   wire->latency, false});
        nw_push(&builder->targets,
                (struct target){wire->from.instance, &wire->from, &nw_wire_params[NW_WIRE_DEPTH], wire->depth, false});
    }
}

/* Whether `selector` selects `other`. It is "OWNER.param" if `target` is of an instance, and "OWNER.port" if of a link.
 */
static bool is_selected(const char *selector, const struct target *target, const struct target *other)
{
    if (!target->sender != !other->sender || strcmp(target->param->name, other->param->name) != 0)
        return false;
    const char *port = strrchr(selector, '.') + 1;
    return (!other->sender || !strcmp(port, other->sender->port->name) || !strcmp(port, other->sender->label)) &&
           nw_is_selected_instance(selector, other->instance->class, other->instance->path);
}

static bool selects_only_equal_values(const struct grid_builder *builder, const char *selector,
                                      const struct target *target)
{
    NW_EACH (other, &builder->targets)
        if ((other->param != target->param || other->value != target->value || other->is_covered) &&
            is_selected(selector, target, other))
            return false;
    return true;
}

/* The most general selector that ends in `member` and selects no different value: "mte.outstanding",
 * "*.mte2.outstanding", "*.aic.mte2.outstanding", and so on up to the full path. The caller frees it. */
static char *find_most_general_selector(const struct grid_builder *builder, const struct target *target,
                                        const char *member)
{
    const char *path = target->instance->path, *tail = path + strlen(path);
    char *selector = nw_format("%s.%s", target->instance->class->name, member);
    while (tail && !selects_only_equal_values(builder, selector, target)) {
        free(selector);
        tail = memrchr(path, '.', (size_t)(tail - path));
        selector = nw_format("%s%s.%s", tail ? "*" : "", tail ? tail : path, member);
    }
    return selector;
}

/* The elements of an array of ports are named separately only if their values differ. */
static char *find_selector(const struct grid_builder *builder, const struct target *target)
{
    char *selector =
        find_most_general_selector(builder, target, target->sender ? target->sender->port->name : target->param->name);
    if (!target->sender || selects_only_equal_values(builder, selector, target))
        return selector;
    free(selector);
    return find_most_general_selector(builder, target, target->sender->label);
}

static void add_point(struct grid *grid, const char *name, const char *from, const char *to)
{
    const char *cells[SENSITIVITY_AXIS_COUNT] = {
        [SENSITIVITY_NAME] = name, [SENSITIVITY_FROM] = from, [SENSITIVITY_TO] = to};
    for (int i = 0; i < SENSITIVITY_AXIS_COUNT; i++)
        nw_push(&grid->axes.at[i].values, nw_arena_copy_string(&grid->arena, cells[i]));
    grid->point_count++;
}

static void add_perturbations(struct grid *grid, const char *name, const struct target *target)
{
    const struct nw_param *param = target->param;
    uint64_t value = target->value, step = nw_max(value / PERTURBATION_DIVISOR, 1);
    uint64_t perturbed[] = {value - nw_min(step, value - param->min), value + nw_min(step, param->max - value)};
    for (size_t i = 0; i < NW_LENGTH(perturbed); i++)
        if (perturbed[i] != value)
            add_point(grid, name, nw_value_format(value, param->unit).text,
                      nw_value_format(perturbed[i], param->unit).text);
}

static void add_netlist_perturbations(const struct nw_netlist *netlist, void *context)
{
    struct grid_builder *builder = context;
    collect_targets(builder, netlist);
    NW_EACH (target, &builder->targets) {
        if (target->is_covered || !is_latency_or_depth(target->param))
            continue;
        char *selector = find_selector(builder, target);
        NW_EACH (other, &builder->targets)
            other->is_covered |= other->param == target->param && is_selected(selector, target, other);
        char *name =
            target->sender ? nw_format("link.%s.%s", selector, target->param->name) : nw_format("%s", selector);
        if (!builder->only || !strcmp(builder->only, name) || !fnmatch(builder->only, name, 0))
            add_perturbations(builder->grid, name, target);
        free(name);
        free(selector);
    }
}

bool sensitivity_init_grid(struct grid *grid, const struct run_options *options, const char *only,
                           struct nw_error *error)
{
    static const char *const titles[SENSITIVITY_AXIS_COUNT] = {"parameter", "from", "to"};
    *grid = (struct grid){.seed_count = 1, .is_sensitivity = true};
    for (int i = 0; i < SENSITIVITY_AXIS_COUNT; i++)
        grid_add_axis(grid, titles[i])->stride = 1;
    add_point(grid, "baseline", "", "");

    struct grid_builder builder = {.grid = grid, .only = only};
    struct run_options check_options = *options;
    check_options.check_only = true;
    check_options.inspect_netlist = add_netlist_perturbations;
    check_options.context = &builder;
    check_options.warnings = json_array(); /* discarded: the points emit them again */
    struct run_outcome outcome = run_input(&check_options);
    json_decref(check_options.warnings);
    free(builder.targets.at);
    if (nw_has_error(&outcome.error))
        return nw_fail(error, "%s", outcome.error.text);
    if (grid->point_count > GRID_MAX_POINTS)
        return nw_fail(error, "the point count exceeds the maximum of %d; choose some with --only", GRID_MAX_POINTS);
    return grid->point_count > 1 || nw_fail(error, "no latency or depth of the chip matches '%s'", only ? only : "*");
}
