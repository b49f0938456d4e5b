/* Fixpipe's arithmetic: from accumulators to the result type. */
#pragma once

#include "model/protocol/instr.h"

constexpr uint32_t MAX_QUANTIZED_ELEMENTS = 128;

/* Whether accumulators of 0 give bytes of 0. */
bool quantize_preserves_zeros(const struct instr *copy);
/* Converts `count` accumulators of `column` and, with a `column_step` of 1, of the columns after it. */
void quantize_elements(const struct instr *copy, uint8_t *output, const void *accumulators, uint32_t count,
                       uint32_t column, uint32_t column_step);
