// The elementary and special functions of floats, in terms of vector instructions.
#pragma once

#include <initializer_list>

#include "npuwave/library/expressions.h"

NW_BEGIN_API
namespace nw::library
{

inline constexpr double PI = 3.14159265358979323846, LN_2 = 0.69314718055994531, LN_10 = 2.30258509299404568;
inline constexpr double INFINITE = __builtin_inf(), NOT_A_NUMBER = __builtin_nan("");

// The highest coefficient is first.
inline value evaluate_polynomial(value x, std::initializer_list<double> coefficients)
{
    const double *coefficient = coefficients.begin();
    value result = x * *coefficient++;
    while (coefficient + 1 < coefficients.end())
        result = (result + *coefficient++) * x;
    return result + *coefficient;
}

inline value copy_sign(value magnitude, value x)
{
    return select(x < 0, -magnitude, magnitude);
}

// 1 if the integer `k` is even, and otherwise -1.
inline value get_parity_sign(value k)
{
    value half = k * 0.5;
    return (half - floor(half)) * -4 + 1;
}

// For |x| up to pi / 2.
inline value compute_reduced_sin(value x)
{
    return x * evaluate_polynomial(square(x), {-1. / 39916800, 1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1});
}

// Subtracts a multiple of pi in parts, whose products are exact: for |x| up to 65504, or with `is_wide` 10^8.
inline value compute_sin_or_cos(value x, bool is_cos, bool is_wide)
{
    constexpr double parts[] = {3.140625, 9.670257568359375e-4, 6.2771141529083251953e-7, 1.2154201256553420762e-10};
    value periods, estimate = x;
    if (is_wide) {
        periods = rint(x * (1 / (2048 * PI))) * 2048;
        x = x - periods * parts[0] - periods * parts[1];
        estimate = x - periods * parts[2];
    }
    value k = is_cos ? floor(estimate * (1 / PI)) : rint(estimate * (1 / PI)), multiple = is_cos ? k + 0.5 : k;
    for (int i = 0; i < 4; i++) {
        if (is_wide && i >= 2)
            x = x - periods * parts[i];
        x = x - multiple * parts[i];
    }
    value sign = get_parity_sign(k);
    return compute_reduced_sin(x) * (is_cos ? -sign : sign);
}

inline value compute_tan(value x)
{
    return compute_sin_or_cos(x, false, false) / compute_sin_or_cos(x, true, false);
}

// Reduces the argument to at most tan(pi / 8), for the Taylor series.
inline value compute_atan(value x)
{
    value magnitude = abs(x), u = minimum(magnitude, 1 / magnitude), is_large = u > 0.41421356;
    value v = select(is_large, (u - 1) / (u + 1), u);
    value angle = v * evaluate_polynomial(square(v), {1. / 13, -1. / 11, 1. / 9, -1. / 7, 1. / 5, -1. / 3, 1}) +
                  select(is_large, PI / 4, 0);
    return copy_sign(select(magnitude > 1, PI / 2 - angle, angle), x);
}

inline value compute_asin(value x)
{
    return compute_atan(x / sqrt((1 - x) * (x + 1)));
}

inline value compute_acos(value x)
{
    return compute_atan(sqrt((1 - x) / (x + 1))) * 2;
}

inline value compute_sinh(value x)
{
    value power = exp(x);
    return select(abs(x) < 0.25, x * evaluate_polynomial(square(x), {1. / 120, 1. / 6, 1}), power * 0.5 - 0.5 / power);
}

inline value compute_cosh(value x)
{
    value power = exp(abs(x));
    return power * 0.5 + 0.5 / power;
}

// The quotient loses relative precision near 0, where `is_precise` takes the Taylor series.
inline value compute_tanh(value x, bool is_precise)
{
    value power = exp(minimum(x, 20) * 2), quotient = (power - 1) / (power + 1);
    if (!is_precise)
        return quotient;
    return select(abs(x) < 0.2, x * evaluate_polynomial(square(x), {-17. / 315, 2. / 15, -1. / 3, 1}), quotient);
}

inline value compute_log1p(value x)
{
    value sum = x + 1;
    return select(sum == 1, x, log(sum) * (x / (sum - 1)));
}

inline value compute_asinh(value x)
{
    value x_squared = square(x);
    return copy_sign(compute_log1p(abs(x) + x_squared / (sqrt(x_squared + 1) + 1)), x);
}

inline value compute_acosh(value x)
{
    return log(x + sqrt((x - 1) * (x + 1)));
}

inline value compute_atanh(value x)
{
    return compute_log1p(x * 2 / (1 - x)) * 0.5;
}

// Abramowitz and Stegun's formula 7.1.26, and near 0 the Taylor series.
inline value compute_erf(value x)
{
    value magnitude = abs(x), x_squared = square(x), t = 1 / (magnitude * 0.3275911 + 1);
    value tail = t * evaluate_polynomial(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592}) *
                 exp(-x_squared);
    return select(magnitude < 0.1, x * evaluate_polynomial(x_squared, {0.112837917, -0.376126389, 1.128379167}),
                  copy_sign(1 - tail, x));
}

// A Chebyshev fit of the logarithm, so that the error is relative.
inline value compute_erfc(value x)
{
    value t = 1 / (abs(x) * 0.5 + 1);
    value tail = t * exp(evaluate_polynomial(t, {0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807,
                                                 -0.18628806, 0.09678418, 0.37409196, 1.00002368, -1.26551223}) -
                         square(x));
    return select(x < 0, 2 - tail, tail);
}

// Stirling's series, after the recurrence has raised the argument to 5; a negative one is first reflected.
inline value compute_lgamma(value x)
{
    value is_negative = x < 0, t = select(is_negative, 1 - x, x), is_small = t < 5, z = select(is_small, t + 5, t);
    value product = select(is_small, t * (t + 1) * (t + 2) * (t + 3) * (t + 4), 1), inverse = 1 / z;
    value result = (z - 0.5) * (log(z) - 1) - log(product) +
                   (inverse * evaluate_polynomial(square(inverse), {1. / 1260, -1. / 360, 1. / 12}) + 0.4189385332);
    return select(is_negative, log(PI / abs(compute_reduced_sin((x - rint(x)) * PI))) - result, result);
}

inline value compute_digamma(value x)
{
    value is_negative = x < 0, t = select(is_negative, 1 - x, x), z = t + 5, inverse = 1 / z;
    value result = log(z) - inverse * 0.5 + evaluate_polynomial(square(inverse), {-1. / 252, 1. / 120, -1. / 12, 0});
    for (int i = 4; i >= 0; i--)
        result = result - 1 / (i ? t + i : t);
    value angle = (x - rint(x)) * PI;
    return select(is_negative, result - compute_reduced_sin(PI / 2 - abs(angle)) * PI / compute_reduced_sin(angle),
                  result);
}

// Terms after the 16th are below the precision of a float.
inline value compute_taylor_exp(value x, int term_count)
{
    if (!term_count)
        return exp(x);
    value whole = floor(x), fraction = x - whole, sum = 1;
    for (int i = term_count < 16 ? term_count : 16; i; i--)
        sum = sum * fraction * (1. / i) + 1;
    return exp(whole) * sum;
}

inline value compute_power(value x, value y)
{
    value base = abs(x), magnitude = select(base == 1, 1, exp(y * log(base)));
    value if_negative = select(y == rint(y), magnitude * get_parity_sign(y), NOT_A_NUMBER);
    return select(y == 0, 1, select(x < 0, if_negative, magnitude));
}

// Multiplies by a square of the base for each bit of the exponent. The 910B cannot select integers.
inline value compute_integer_power(value x, value y, int bit_count)
{
    value result = 1;
    for (int i = 0; i < bit_count; i++) {
        value rest = y >> 1;
        result = ((x - 1) * (y - (rest << 1)) + 1) * result;
        x = square(x);
        y = rest;
    }
    return result;
}

// Each iteration takes 24 bits off the quotient. One that was rounded up leaves a remainder of the wrong sign.
inline value compute_fmod(value x, value y, uint32_t iteration_count)
{
    value dividend = abs(x), divisor = abs(y), negated = -divisor, remainder = dividend;
    for (uint32_t i = 0; i < iteration_count; i++)
        remainder = apply(OP_VFMA, trunc(remainder / divisor), negated, remainder);
    remainder = select(remainder < 0, remainder + divisor, remainder);
    return select(dividend < divisor, x, copy_sign(remainder, x));
}

inline value compute_hypot(value x, value y)
{
    value a = abs(x), b = abs(y), larger = maximum(a, b);
    value result = select(larger == 0, 0, larger * sqrt(square(minimum(a, b) / larger) + 1));
    return select(a == INFINITE, a, select(b == INFINITE, b, result));
}

// x times the sigmoid of beta times x.
inline value compute_swish(value x, double beta)
{
    return x / (exp(x * -beta) + 1);
}

// The approximation by tanh.
inline value compute_gelu(value x)
{
    return x / (exp(x * (square(x) * -0.0713548162726 - 1.5957691216057308)) + 1);
}

} // namespace nw::library
NW_END_API
