#include "model/core/dma/quantize.h"

#include <math.h>
#include <string.h>

static bool has_parameter_table(const struct instr *copy)
{
    return copy->from[1].bursts;
}

static uint64_t get_parameter(const struct instr *copy, uint32_t column)
{
    const struct copy_layout *layout = &copy->copy.layout;
    if (!has_parameter_table(copy))
        return layout->parameter;
    return layout->parameters ? layout->parameters[column] : 0;
}

static float get_scale(uint64_t parameter)
{
    uint32_t bits = parameter & QUANTIZATION_SCALE_MASK;
    float scale;
    memcpy(&scale, &bits, sizeof(scale));
    return scale;
}

static int get_offset(uint64_t parameter)
{
    int field = (int)((parameter >> QUANTIZATION_OFFSET_BIT) & (2 * QUANTIZATION_OFFSET_LIMIT - 1));
    return field < QUANTIZATION_OFFSET_LIMIT ? field : field - 2 * QUANTIZATION_OFFSET_LIMIT;
}

bool quantize_preserves_zeros(const struct instr *copy)
{
    if (!copy->copy.quantizes)
        return true;
    if (has_parameter_table(copy))
        return !copy->copy.layout.parameters;
    return !get_offset(copy->copy.layout.parameter) && !signbit(get_scale(copy->copy.layout.parameter));
}

static double clamp_real(double value, double min, double max)
{
    return fmin(fmax(value, min), max);
}

static union element scale_element(const struct instr *copy, union element accumulator, uint64_t parameter)
{
    bool is_integer = copy->copy.source_dtype == DTYPE_I32;
    float value = is_integer ? (float)accumulator.integer : (float)accumulator.real;
    if (is_integer && copy->copy.shifts_integers && parameter >> QUANTIZATION_SHIFTS_BIT & 1) {
        int64_t shifted = accumulator.integer >> ((parameter >> QUANTIZATION_SHIFT_BIT & 15) + 1);
        value = (float)clamp_real((double)shifted, INT16_MIN, INT16_MAX);
    }
    value *= get_scale(parameter);
    if (dtype_is_float(copy->copy.dtype))
        return (union element){.real = value};
    double sum =
        get_offset(parameter) +
        (isnan(value) ? 0 : clamp_real(rintf(value), -QUANTIZATION_OFFSET_LIMIT, QUANTIZATION_OFFSET_LIMIT - 1));
    bool is_signed = parameter >> QUANTIZATION_SIGNED_BIT & 1;
    return (union element){(int64_t)(is_signed ? clamp_real(sum, INT8_MIN, INT8_MAX) : clamp_real(sum, 0, UINT8_MAX))};
}

void quantize_elements(const struct instr *copy, uint8_t *output, const void *accumulators, uint32_t count,
                       uint32_t column, uint32_t column_step)
{
    enum dtype source = copy->copy.source_dtype, result = copy->copy.dtype;
    union element values[MAX_QUANTIZED_ELEMENTS];
    dtype_load(source, accumulators, values, count);
    for (uint32_t i = 0; i < count && copy->copy.relu; i++)
        if (values[i].integer < 0) /* the sign bit of either member */
            values[i].integer = 0;
    for (uint32_t i = 0; i < count && copy->copy.quantizes; i++)
        values[i] = scale_element(copy, values[i], get_parameter(copy, column + i * column_step));
    struct conversion conversion = {copy->copy.rounds_hybrid ? ROUND_HYBRID : ROUND_NEAREST_EVEN, copy->copy.saturates,
                                    copy->copy.keeps_nan && result == DTYPE_FP8};
    if (dtype_is_float(result) && result != DTYPE_F32)
        dtype_round(result, values, DTYPE_F32, values, count, conversion);
    dtype_store(result, output, values, count);
}
