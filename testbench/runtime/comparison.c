#include "testbench/runtime/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/runtime/host_access.h"

constexpr uint64_t BATCH_ELEMENTS = 512;

enum nw_status nw_begin_comparison(struct nw_runtime *runtime, nw_site site, const char *name,
                                   const struct nw_comparison *comparison)
{
    if (begin_host_call(runtime, site, name) && check_dtype(runtime, comparison->dtype) &&
        !(comparison->tolerance >= 0))
        fail_invalid(runtime, "tolerance must be at least 0, but got %g", comparison->tolerance);
    return runtime->status;
}

static void compare_element(struct nw_comparison *comparison, uint64_t index, union element actual,
                            union element expected)
{
    bool is_real = dtype_is_float(comparison->dtype);
    if (is_real ? actual.real == expected.real || (isnan(actual.real) && isnan(expected.real))
                : actual.integer == expected.integer)
        return;
    double magnitude = fabs(is_real ? expected.real : (double)expected.integer);
    double error =
        fabs(is_real ? actual.real - expected.real : (double)((__int128_t)actual.integer - expected.integer));
    comparison->max_error = isnan(error) ? INFINITY : fmax(comparison->max_error, error);
    if (isfinite(error) && error <= comparison->tolerance * (1 + magnitude))
        return;
    if (!comparison->mismatch_count++) {
        comparison->first_index = index;
        comparison->actual = actual;
        comparison->expected = expected;
    }
}

void nw_compare_elements(struct nw_comparison *comparison, uint64_t first_index, const uint8_t *actual,
                         const uint8_t *expected, uint64_t count)
{
    enum dtype dtype = comparison->dtype;
    for (uint64_t first = 0; first < count; first += BATCH_ELEMENTS) {
        uint64_t batch_count = nw_min(BATCH_ELEMENTS, count - first), offset = dtype_compute_size(dtype, first);
        if (!memcmp(actual + offset, expected + offset, dtype_compute_size(dtype, batch_count)))
            continue;
        union element actual_values[BATCH_ELEMENTS], expected_values[BATCH_ELEMENTS];
        dtype_load(dtype, actual + offset, actual_values, batch_count);
        dtype_load(dtype, expected + offset, expected_values, batch_count);
        for (uint64_t i = 0; i < batch_count; i++)
            compare_element(comparison, first_index + first + i, actual_values[i], expected_values[i]);
    }
}

enum nw_status nw_end_comparison(struct nw_runtime *runtime, nw_site site, const struct nw_comparison *comparison,
                                 nw_address address, uint64_t count, const char *source)
{
    struct buffer_address decoded;
    if (!begin_call(runtime, site) || !comparison->mismatch_count || !decode_address(runtime, address, &decoded))
        return runtime->status;
    char *values =
        dtype_is_float(comparison->dtype)
            ? nw_format("%.9g instead of %.9g", comparison->actual.real, comparison->expected.real)
            : nw_format("%" PRId64 " instead of %" PRId64, comparison->actual.integer, comparison->expected.integer);
    nw_report(runtime->session.sim, NW_CHECK, site, 0,
              "%s differs from %s in %" PRIu64 " of %" PRIu64 " elements, by up to %g. The first is element %" PRIu64
              ", which is %s",
              decoded.buffer->name, source, comparison->mismatch_count, count, comparison->max_error,
              comparison->first_index, values);
    free(values);
    return runtime->status;
}
