/* The threshold of a poll, from the comparison that uses its value. */
#pragma once

#include "model/protocol/isa.h"

/* `relation` is the set of comparison_outcome that makes the comparison true. `is_left` says that the polled value is
 * its first operand, and `operand` is the other. */
static inline struct poll_loop make_poll_threshold(unsigned relation, bool is_left, int64_t operand)
{
    bool if_equal = relation & IS_EQUAL,
         changes_at_operand = !!(relation & (is_left ? IS_LESS : IS_GREATER)) != if_equal,
         changes_after_operand = !!(relation & (is_left ? IS_GREATER : IS_LESS)) != if_equal;
    if (operand == INT64_MAX || !(changes_at_operand || changes_after_operand))
        return (struct poll_loop){};
    return (struct poll_loop){.threshold = operand + !changes_at_operand,
                              .has_threshold = true,
                              .is_equality = changes_at_operand && changes_after_operand};
}
