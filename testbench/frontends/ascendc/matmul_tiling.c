/* The tiling search of Matmul: a share for each core, then a base block, then the buffering. */
#include "model/base/arith.h"
#include "testbench/frontends/ascendc/matmul_abi.h"

constexpr int64_t FRACTAL_SIDE = 16;
constexpr int64_t FRACTAL_ROW_BITS = 256;
constexpr int64_t SCALE_PAIR_ELEMENTS = 64; /* along K */
constexpr int64_t MAX_BASE_SIDE = 256;
constexpr int64_t ALIGNED_SIDE = 64; /* blocks at multiples of it start at whole cache lines */
constexpr int64_t ACCUMULATOR_BYTES = 4;
constexpr int32_t UNIT_SCALE_FACTORS = 0x01010101;

/* Assumed, for the estimate that ranks the shares. */
constexpr int64_t BUS_BYTES_PER_CYCLE = 64;
constexpr int64_t PRODUCT_BITS_PER_CYCLE = 65536; /* multiply-adds times the bits of an element */
constexpr double MIN_USEFUL_CYCLES = 2048;        /* a launch takes as long, so more cores gain nothing */
constexpr double UNEVEN_SHARE_PENALTY = 1.125;

/* A count of elements along each axis. */
struct shape {
    int64_t at[NW_AXIS_COUNT];
};

static int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static int64_t round_up(int64_t value, int64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

/* The side of the smallest square of whole fractals, in which an operand can be transposed. */
static int64_t get_granule(const struct nw_matmul_problem *problem, enum nw_matmul_axis axis)
{
    if (axis == NW_AXIS_K && problem->has_scales)
        return SCALE_PAIR_ELEMENTS;
    return (int64_t)nw_max(FRACTAL_SIDE, (uint64_t)(FRACTAL_ROW_BITS / problem->input_bits));
}

static int64_t count_bytes(const struct nw_matmul_problem *problem, int64_t rows, int64_t depth)
{
    return round_up(rows, get_granule(problem, NW_AXIS_M)) * round_up(depth, get_granule(problem, NW_AXIS_K)) *
           problem->input_bits / 8;
}

/* The elements of each of `core_count` cores along `axis`, or 0 if the limits allow none. */
static int64_t get_share(const struct nw_matmul_problem *problem, enum nw_matmul_axis axis, int64_t core_count)
{
    struct nw_axis_limits limits = problem->axes[axis];
    int64_t multiple = limits.per_core_multiple > 0           ? limits.per_core_multiple
                       : limits.base > 0 && axis != NW_AXIS_K ? limits.base
                                                              : get_granule(problem, axis);
    int64_t share = round_up(divide_up(limits.length, core_count), multiple);
    if (limits.per_core > 0)
        share = limits.per_core;
    else if (share < limits.min_per_core)
        share = round_up(limits.min_per_core, multiple);
    share = nw_clamp_count(share, limits.length);
    return limits.max_per_core > 0 && limits.per_core <= 0 && share > limits.max_per_core ? 0 : share;
}

static int64_t count_cores(const struct nw_matmul_problem *problem, struct shape share)
{
    int64_t count = 1;
    for (enum nw_matmul_axis axis = 0; axis < NW_AXIS_COUNT; axis++)
        count *= divide_up(problem->axes[axis].length, share.at[axis]);
    return count;
}

/* With a fixed base block, each tile is taken to load its own operands. */
static double estimate_cycles(const struct nw_matmul_problem *problem, struct shape share)
{
    double m = (double)share.at[NW_AXIS_M], n = (double)share.at[NW_AXIS_N], k = (double)share.at[NW_AXIS_K];
    double base_m = problem->axes[NW_AXIS_M].base, base_n = problem->axes[NW_AXIS_N].base;
    double loaded_rows = base_m > 0 && base_n > 0 ? m * n / base_m + m * n / base_n : m + n;
    double load = loaded_rows * k * problem->input_bits / 8 / BUS_BYTES_PER_CYCLE;
    double product = m * n * k * problem->input_bits / PRODUCT_BITS_PER_CYCLE;
    double cycles = (load > product ? load + product / 8 : product + load / 8) +
                    m * n * problem->result_bits / 8 / BUS_BYTES_PER_CYCLE;
    bool is_even = true;
    for (enum nw_matmul_axis axis = 0; axis < NW_AXIS_COUNT; axis++)
        is_even &= problem->axes[axis].length % share.at[axis] == 0;
    return (cycles > MIN_USEFUL_CYCLES ? cycles : MIN_USEFUL_CYCLES) * (is_even ? 1 : UNEVEN_SHARE_PENALTY);
}

/* A tie goes to fewer cores, and then to dividing M; or N if baseN is fixed, so that a core's tiles form one column. */
static bool is_better_share(const struct nw_matmul_problem *problem, struct shape share, struct shape best)
{
    if (!best.at[NW_AXIS_M])
        return true;
    double cycles = estimate_cycles(problem, share), best_cycles = estimate_cycles(problem, best);
    if (cycles != best_cycles)
        return cycles < best_cycles;
    if (count_cores(problem, share) != count_cores(problem, best))
        return count_cores(problem, share) < count_cores(problem, best);
    enum nw_matmul_axis axis = problem->axes[NW_AXIS_N].base > 0 ? NW_AXIS_N : NW_AXIS_M;
    return share.at[axis] < best.at[axis];
}

/* Returns zeros if there is none. With fixed shares, a kernel may have more of them than cores. */
static struct shape find_share(const struct nw_matmul_problem *problem)
{
    struct shape best = {};
    int64_t limit = problem->core_count;
    bool is_fixed = problem->axes[NW_AXIS_M].per_core > 0 && problem->axes[NW_AXIS_N].per_core > 0;
    for (int64_t m = 1; m <= limit; m++)
        for (int64_t n = 1; m * n <= limit; n++)
            for (int64_t k = 1; k <= (problem->splits_k ? limit / (m * n) : 1); k++) {
                struct shape share = {{get_share(problem, NW_AXIS_M, m), get_share(problem, NW_AXIS_N, n),
                                       get_share(problem, NW_AXIS_K, k)}};
                if (share.at[NW_AXIS_M] && share.at[NW_AXIS_N] && share.at[NW_AXIS_K] &&
                    (is_fixed || count_cores(problem, share) <= limit) && is_better_share(problem, share, best))
                    best = share;
            }
    return best;
}

static bool can_hold_tile(const struct nw_matmul_problem *problem, int64_t m, int64_t n)
{
    int64_t depth = nw_clamp_count(problem->axes[NW_AXIS_K].base, INT32_MAX);
    return m * n * ACCUMULATOR_BYTES <= problem->l0c_bytes && count_bytes(problem, m, depth) <= problem->l0a_bytes &&
           count_bytes(problem, n, depth) <= problem->l0b_bytes &&
           (!problem->has_bias || n * ACCUMULATOR_BYTES <= problem->bias_table_bytes) &&
           (!problem->is_result_in_ub || m * n * problem->result_bits / 8 <= problem->ub_bytes);
}

/* The sides that a base block may have along `axis`. */
struct side_range {
    int64_t first, last, step;
};

static struct side_range get_side_range(const struct nw_matmul_problem *problem, struct shape share,
                                        enum nw_matmul_axis axis)
{
    int64_t fixed = round_up(problem->axes[axis].base, FRACTAL_SIDE), granule = get_granule(problem, axis);
    if (problem->axes[axis].base > 0)
        return (struct side_range){fixed, fixed, granule};
    int64_t last = nw_clamp_count(round_up(share.at[axis], FRACTAL_SIDE), MAX_BASE_SIDE);
    return share.at[axis] <= granule ? (struct side_range){last, last, granule}
                                     : (struct side_range){granule, round_up(last, granule), granule};
}

static int64_t get_next_side(struct side_range range, int64_t side)
{
    int64_t next = side + (side < ALIGNED_SIDE ? range.step : ALIGNED_SIDE);
    return side < range.last && next > range.last ? range.last : next;
}

/* The tile that loads the fewest rows of A and B. A tie goes to the smaller tile, and then to the wider. */
static struct shape find_tile(const struct nw_matmul_problem *problem, struct shape share)
{
    struct side_range heights = get_side_range(problem, share, NW_AXIS_M);
    struct side_range widths = get_side_range(problem, share, NW_AXIS_N);
    struct shape best = {};
    int64_t fewest_rows = INT64_MAX;
    for (int64_t m = heights.first; m <= heights.last; m = get_next_side(heights, m))
        for (int64_t n = widths.first; n <= widths.last; n = get_next_side(widths, n)) {
            int64_t rows = divide_up(share.at[NW_AXIS_N], n) * share.at[NW_AXIS_M] +
                           divide_up(share.at[NW_AXIS_M], m) * share.at[NW_AXIS_N];
            if (can_hold_tile(problem, m, n) &&
                (rows < fewest_rows || (rows == fewest_rows && m * n < best.at[NW_AXIS_M] * best.at[NW_AXIS_N]))) {
                fewest_rows = rows;
                best = (struct shape){{m, n}};
            }
        }
    return best;
}

static bool can_hold_operands(const struct nw_matmul_problem *problem, struct shape base, int64_t l1_bytes)
{
    int64_t a_bytes = 2 * count_bytes(problem, base.at[NW_AXIS_M], base.at[NW_AXIS_K]);
    int64_t b_bytes = 2 * count_bytes(problem, base.at[NW_AXIS_N], base.at[NW_AXIS_K]);
    return a_bytes <= problem->l0a_bytes && b_bytes <= problem->l0b_bytes && a_bytes + b_bytes <= l1_bytes;
}

/* All of K if that can be double buffered, or else the largest power of two that can. */
static int64_t find_base_depth(const struct nw_matmul_problem *problem, struct shape share, struct shape base,
                               int64_t l1_bytes)
{
    int64_t granule = get_granule(problem, NW_AXIS_K), *depth = &base.at[NW_AXIS_K];
    if (problem->axes[NW_AXIS_K].base > 0)
        return round_up(problem->axes[NW_AXIS_K].base, granule);
    *depth = round_up(share.at[NW_AXIS_K], granule);
    while (*depth > granule && !can_hold_operands(problem, base, l1_bytes))
        *depth = (int64_t)nw_bit(nw_find_highest_bit((uint64_t)*depth - 1));
    return *depth;
}

/* What is left for the blocks of A and B. Each vector core has its own copy of an operand in TSCM. */
static int64_t count_free_l1_bytes(const struct nw_matmul_problem *problem, struct shape share, struct shape base)
{
    int64_t column_bytes =
        problem->has_bias * ACCUMULATOR_BYTES + problem->has_quantization_table * (int64_t)sizeof(uint64_t);
    int64_t bytes = problem->l1_bytes - 2 * column_bytes * round_up(base.at[NW_AXIS_N], SCALE_PAIR_ELEMENTS);
    for (enum nw_matmul_axis axis = NW_AXIS_M; axis <= NW_AXIS_N; axis++) {
        int64_t resident = problem->is_in_l1[axis] ? count_bytes(problem, share.at[axis], share.at[NW_AXIS_K]) : 0;
        bytes -= 4 * resident < bytes ? 2 * resident : resident;
    }
    return bytes;
}

/* Returns false if L1 cannot hold one block of each operand. */
static bool plan_buffers(const struct nw_matmul_problem *problem, struct shape share, struct shape base,
                         struct nw_cube_tiling *tiling)
{
    struct nw_l1_operand operands[2];
    int64_t depth = base.at[NW_AXIS_K], l1_bytes = count_free_l1_bytes(problem, share, base);
    for (enum nw_matmul_axis axis = NW_AXIS_M; axis <= NW_AXIS_N; axis++) {
        int64_t scale_bytes = problem->has_scales ? 4 * base.at[axis] * depth / SCALE_PAIR_ELEMENTS : 0;
        operands[axis] = (struct nw_l1_operand){
            .block_count = divide_up(share.at[axis], base.at[axis]),
            .block_bytes = (problem->is_in_l1[axis] ? 0 : count_bytes(problem, base.at[axis], depth)) + scale_bytes};
    }
    bool is_a_stationary = problem->iterate_order || operands[NW_AXIS_M].block_count == 1;
    struct nw_l1_plan plan = nw_plan_l1((struct nw_l1_plan){operands[!is_a_stationary], operands[is_a_stationary]},
                                        divide_up(share.at[NW_AXIS_K], depth), l1_bytes);
    struct nw_l1_operand a = is_a_stationary ? plan.stationary : plan.moving;
    struct nw_l1_operand b = is_a_stationary ? plan.moving : plan.stationary;
    int64_t tile_bytes = base.at[NW_AXIS_M] * base.at[NW_AXIS_N] * ACCUMULATOR_BYTES;
    tiling->stepM = (int32_t)a.step;
    tiling->stepN = (int32_t)b.step;
    tiling->stepKa = (int32_t)a.k_step;
    tiling->stepKb = (int32_t)b.k_step;
    tiling->depthA1 = (int32_t)a.depth;
    tiling->depthB1 = (int32_t)b.depth;
    tiling->dbL0A = 2 * count_bytes(problem, base.at[NW_AXIS_M], depth) <= problem->l0a_bytes ? 2 : 1;
    tiling->dbL0B = 2 * count_bytes(problem, base.at[NW_AXIS_N], depth) <= problem->l0b_bytes ? 2 : 1;
    tiling->dbL0C = 2 * tile_bytes <= problem->l0c_bytes ? 2 : 1;
    tiling->shareL0CSize = (int32_t)(tiling->dbL0C * tile_bytes);
    tiling->shareL1Size = (int32_t)(a.depth * a.block_bytes + b.depth * b.block_bytes);
    return tiling->shareL1Size <= l1_bytes;
}

const char *nw_asc_find_matmul_tiling(const struct nw_matmul_problem *problem, struct nw_cube_tiling *tiling)
{
    for (enum nw_matmul_axis axis = 0; axis < NW_AXIS_COUNT; axis++)
        if (problem->axes[axis].length < 1)
            return "M, N and K must be positive; call SetShape and SetOrgShape";
    if (problem->core_count < 1 || problem->core_count > UINT16_MAX)
        return "the core count of SetDim must be from 1 to 65535";
    struct shape share = find_share(problem);
    if (!share.at[NW_AXIS_M])
        return "SetSingleShape or SetSingleRange needs more cores than SetDim allows";
    struct shape base = find_tile(problem, share);
    if (!base.at[NW_AXIS_M])
        return "no base block that SetFixSplit and SetBufferSpace allow fits in L0A, L0B, L0C, the bias table and UB";
    base.at[NW_AXIS_K] = find_base_depth(problem, share, base, count_free_l1_bytes(problem, share, base));
    if (!plan_buffers(problem, share, base, tiling))
        return "L1, or the l1Size of SetBufferSpace, cannot hold a base block of A and one of B";
    tiling->usedCoreNum = (int32_t)nw_clamp_count(count_cores(problem, share), problem->core_count);
    tiling->singleCoreM = (int32_t)share.at[NW_AXIS_M];
    tiling->singleCoreN = (int32_t)share.at[NW_AXIS_N];
    tiling->singleCoreK = (int32_t)share.at[NW_AXIS_K];
    tiling->baseM = (int32_t)base.at[NW_AXIS_M];
    tiling->baseN = (int32_t)base.at[NW_AXIS_N];
    tiling->baseK = (int32_t)base.at[NW_AXIS_K];
    tiling->isBias = problem->has_bias;
    tiling->iterateOrder = problem->iterate_order;
    tiling->batchM = tiling->batchN = tiling->singleBatchM = tiling->singleBatchN = 1;
    tiling->mxTypePara = problem->has_scales ? UNIT_SCALE_FACTORS : 0;
    return nullptr;
}
