/* The arithmetic that atomics and compute pipes share. With a constant `op`, only its own case is compiled. */
#pragma once

#include <math.h>

#include "model/protocol/dtype.h"

/* BINARY_MAX and BINARY_MIN propagate NaN. */
static inline double combine_floats(enum binary_op op, double a, double b)
{
    switch (op) {
    case BINARY_ADD:
        return a + b;
    case BINARY_SUB:
        return a - b;
    case BINARY_MUL:
        return a * b;
    case BINARY_DIV:
        return a / b;
    case BINARY_MAX:
        return a > b || isnan(a) ? a : b;
    case BINARY_MIN:
        break;
    }
    return a < b || isnan(a) ? a : b;
}

/* Overflow wraps, and division by 0 gives 0. */
static inline int64_t combine_integers(enum binary_op op, int64_t a, int64_t b)
{
    switch (op) {
    case BINARY_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case BINARY_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case BINARY_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case BINARY_DIV:
        return b == 0 || b == -1 ? (int64_t)((uint64_t)a * (uint64_t)b) : a / b;
    case BINARY_MAX:
        return a > b ? a : b;
    case BINARY_MIN:
        break;
    }
    return a < b ? a : b;
}

static inline int64_t combine_unsigned(enum binary_op op, int64_t a, int64_t b)
{
    if (op == BINARY_DIV)
        return b ? (int64_t)((uint64_t)a / (uint64_t)b) : 0;
    if (op == BINARY_MAX || op == BINARY_MIN)
        return ((uint64_t)a > (uint64_t)b) == (op == BINARY_MAX) ? a : b;
    return combine_integers(op, a, b);
}
