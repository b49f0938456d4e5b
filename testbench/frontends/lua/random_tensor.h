/* What fill_random returns. Each element is a function of the seed and its index, so none is stored. */
#pragma once

#include "testbench/frontends/lua/arguments.h"

constexpr uint32_t MAX_TABULATED_VALUES = 256;

struct random_tensor {
    uint64_t seed, count;
    enum dtype dtype;
    bool has_integers;    /* from `low` to `high`; otherwise reals from `low` up to `high` */
    uint32_t value_count; /* of such integers, if `values` and `codes` list them; otherwise 0 */
    union element low, high;
    union element values[MAX_TABULATED_VALUES]; /* as rounded to `dtype` */
    uint64_t codes[MAX_TABULATED_VALUES];
};

void register_random_tensor_type(struct scenario *scenario);
/* Pushes a new one, whose limits are the arguments at `low_index` and after it. */
const struct random_tensor *push_random_tensor(lua_State *lua, uint64_t count, enum dtype dtype, int low_index);
/* Returns null if the argument is something else. */
const struct random_tensor *test_random_tensor(lua_State *lua, int index);
/* Writes `count` packed elements, from the index `first` on. */
void encode_random_elements(const struct random_tensor *tensor, uint64_t first, uint64_t count, uint8_t *bytes);
