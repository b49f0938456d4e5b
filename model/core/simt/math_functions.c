/* The maths library of SIMT_MATH. Each function is computed in double precision, and then rounded. */
#include <math.h>
#include <string.h>

#include "model/core/simt/unit.h"

constexpr int NEWTON_ITERATIONS = 6;
constexpr double MAX_EXPONENT = 1000;

static double negate(double x)
{
    return -x;
}

static double compute_rsqrt(double x)
{
    return 1 / sqrt(x);
}

static double compute_sinpi(double x)
{
    double reduced = remainder(x, 2);
    return reduced == trunc(reduced) ? copysign(0, x) : sin(M_PI * reduced);
}

static double compute_cospi(double x)
{
    return compute_sinpi(0.5 - fabs(remainder(x, 2)));
}

static double compute_ldexp(double x, double exponent)
{
    return ldexp(x, (int)fmax(fmin(exponent, MAX_EXPONENT), -MAX_EXPONENT));
}

static double compute_nextafter(double x, double direction)
{
    return nextafterf((float)x, (float)direction);
}

static double compute_jn(double order, double x)
{
    return order < 0 ? NAN : jn((int)fmin(order, INT16_MAX), x);
}

static double compute_yn(double order, double x)
{
    return order < 0 ? NAN : yn((int)fmin(order, INT16_MAX), x);
}

static double compute_lgamma(double x)
{
    return lgamma_r(x, &(int){});
}

/* Past the range of exp, by the asymptotic series. */
static double compute_erfcx(double x)
{
    double term = 1 / (2 * x * x);
    return x < 25 ? exp(x * x) * erfc(x) : (1 - term + 3 * term * term) * M_2_SQRTPI / (2 * x);
}

/* By Newton's method on log(erfc), which is concave. */
static double compute_erfcinv(double y)
{
    double tail = y > 1 ? 2 - y : y, x = sqrt(-log(tail));
    for (int i = 0; i < NEWTON_ITERATIONS && isfinite(x); i++)
        x += log(erfc(x) / tail) * compute_erfcx(x) / M_2_SQRTPI;
    return y > 1 ? -x : fabs(x);
}

static double compute_erfinv(double y)
{
    return fabs(y) < 1e-4 ? y / M_2_SQRTPI : copysign(compute_erfcinv(1 - fabs(y)), y);
}

/* The modified Bessel function of the first kind, by its power series. */
static double compute_bessel_i(double order, double x)
{
    double term = order != 0 ? x / 2 : 1, sum = term;
    for (int k = 1; isfinite(sum) && fabs(term) > fabs(sum) * 0x1p-40; k++) {
        term *= x * x / (4 * k * (k + order));
        sum += term;
    }
    return sum;
}

/* The counts are assumed. A function that the special unit lacks stands for a sequence of instructions. */
static const struct {
    const char *name;
    uint8_t operation_count;
    double (*unary)(double), (*binary)(double, double);
} functions[] = {
    // clang-format off
    {"negate", 0, .unary = negate},       {"fabs", 0, .unary = fabs},           {"ceil", 0, .unary = ceil},
    {"floor", 0, .unary = floor},         {"trunc", 0, .unary = trunc},         {"round", 0, .unary = round},
    {"rint", 0, .unary = rint},           {"nearbyint", 0, .unary = rint},      {"roundeven", 0, .unary = rint},
    {"fmax", 0, .binary = fmax},          {"maxnum", 0, .binary = fmax},        {"copysign", 0, .binary = copysign},
    {"fmin", 0, .binary = fmin},          {"minnum", 0, .binary = fmin},        {"fdim", 1, .binary = fdim},
    {"sqrt", 1, .unary = sqrt},           {"rsqrt", 1, .unary = compute_rsqrt}, {"logb", 1, .unary = logb},
    {"exp", 1, .unary = exp},             {"exp2", 1, .unary = exp2},           {"exp10", 1, .unary = exp10},
    {"log", 1, .unary = log},             {"log2", 1, .unary = log2},           {"log10", 1, .unary = log10},
    {"sin", 1, .unary = sin},             {"cos", 1, .unary = cos},             {"tanh", 1, .unary = tanh},
    {"sinpi", 1, .unary = compute_sinpi}, {"cospi", 1, .unary = compute_cospi}, {"pow", 1, .binary = pow},
    {"ldexp", 1, .binary = compute_ldexp}, {"nextafter", 1, .binary = compute_nextafter},
    {"fmod", 2, .binary = fmod},          {"remainder", 2, .binary = remainder}, {"hypot", 2, .binary = hypot},
    {"expm1", 2, .unary = expm1},         {"log1p", 2, .unary = log1p},         {"cbrt", 3, .unary = cbrt},
    {"tan", 3, .unary = tan},             {"sinh", 3, .unary = sinh},           {"cosh", 3, .unary = cosh},
    {"asin", 4, .unary = asin},           {"acos", 4, .unary = acos},           {"atan", 4, .unary = atan},
    {"asinh", 4, .unary = asinh},         {"acosh", 4, .unary = acosh},         {"atanh", 4, .unary = atanh},
    {"atan2", 5, .binary = atan2},        {"erf", 4, .unary = erf},             {"erfc", 6, .unary = erfc},
    {"erfcx", 6, .unary = compute_erfcx}, {"erfinv", 6, .unary = compute_erfinv}, {"erfcinv", 6, .unary = compute_erfcinv},
    {"lgamma", 10, .unary = compute_lgamma}, {"tgamma", 10, .unary = tgamma},   {"bessel_i", 10, .binary = compute_bessel_i},
    {"j0", 10, .unary = j0},              {"j1", 10, .unary = j1},              {"jn", 20, .binary = compute_jn},
    {"y0", 10, .unary = y0},              {"y1", 10, .unary = y1},              {"yn", 20, .binary = compute_yn},
    // clang-format on
};

int simt_find_math_function(const char *name, size_t length)
{
    for (size_t i = 0; i < NW_LENGTH(functions); i++)
        if (strlen(functions[i].name) == length && !memcmp(functions[i].name, name, length))
            return (int)i;
    return -1;
}

unsigned get_math_operation_count(uint8_t function)
{
    return functions[function].operation_count;
}

void evaluate_math_function(uint8_t function, lane_mask lanes, const union element *a, const union element *b,
                            union element *results)
{
    memset(results, 0, WARP_LANES * sizeof(*results));
    EACH_LANE (lane, lanes)
        results[lane].real = functions[function].unary ? functions[function].unary(a[lane].real)
                                                       : functions[function].binary(a[lane].real, b[lane].real);
}
