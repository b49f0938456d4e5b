#include "testbench/frontends/lua/random_tensor.h"

#include <math.h>
#include <string.h>

#include "model/base/arith.h"

static constexpr char TENSOR_TYPE[] = "random tensor";

static inline uint64_t get_random_bits(const struct random_tensor *tensor, uint64_t index)
{
    constexpr uint64_t STATE_INCREMENT = 0x9e3779b97f4a7c15; /* that of nw_random */
    return nw_random(&(uint64_t){tensor->seed + index * STATE_INCREMENT});
}

static inline uint64_t get_table_index(const struct random_tensor *tensor, uint64_t index)
{
    return nw_mul_high(get_random_bits(tensor, index), tensor->value_count);
}

/* Rounds `value`, which is an integer if the tensor has integers, to the tensor's type. */
static union element round_element(const struct random_tensor *tensor, union element value)
{
    dtype_round(tensor->dtype, &value, tensor->has_integers ? DTYPE_I64 : DTYPE_F32, &value, 1,
                (struct conversion){.saturates = true});
    return value;
}

static union element get_element(const struct random_tensor *tensor, uint64_t index)
{
    if (tensor->value_count)
        return tensor->values[get_table_index(tensor, index)];
    uint64_t bits = get_random_bits(tensor, index), low = (uint64_t)tensor->low.integer;
    if (tensor->has_integers) {
        nw_uint128 range_size = (nw_uint128)((uint64_t)tensor->high.integer - low) + 1;
        return round_element(tensor, (union element){.integer = (int64_t)(low + (uint64_t)(bits * range_size >> 64))});
    }
    double fraction = (double)(bits >> 11) * 0x1p-53;
    float real = (float)(tensor->low.real * (1 - fraction) + tensor->high.real * fraction);
    return tensor->dtype == DTYPE_F32 ? (union element){.real = real}
                                      : round_element(tensor, (union element){.real = real});
}

/* A constant `size` lets the compiler inline the copy. */
[[gnu::always_inline]] static inline void copy_codes(const struct random_tensor *tensor, uint64_t first, uint64_t count,
                                                     uint8_t *restrict bytes, size_t size)
{
    for (uint64_t i = 0; i < count; i++)
        memcpy(bytes + i * size, &tensor->codes[get_table_index(tensor, first + i)], size);
}

void encode_random_elements(const struct random_tensor *tensor, uint64_t first, uint64_t count, uint8_t *bytes)
{
    constexpr uint64_t BATCH_ELEMENTS = 128;
    unsigned bits = tensor->value_count ? dtype_get_bits(tensor->dtype) : 0;
    if (bits == 8)
        copy_codes(tensor, first, count, bytes, 1);
    else if (bits == 16)
        copy_codes(tensor, first, count, bytes, 2);
    else if (bits == 32)
        copy_codes(tensor, first, count, bytes, 4);
    else
        for (uint64_t done = 0; done < count; done += BATCH_ELEMENTS) {
            union element values[BATCH_ELEMENTS];
            uint64_t batch_count = nw_min(BATCH_ELEMENTS, count - done);
            for (uint64_t i = 0; i < batch_count; i++)
                values[i] = get_element(tensor, first + done + i);
            dtype_store(tensor->dtype, bytes + dtype_compute_size(tensor->dtype, done), values, batch_count);
        }
}

const struct random_tensor *push_random_tensor(lua_State *lua, uint64_t count, enum dtype dtype, int low_index)
{
    double low = luaL_checknumber(lua, low_index), high = luaL_checknumber(lua, low_index + 1);
    bool has_integers = !dtype_is_float(dtype) || (lua_isinteger(lua, low_index) && lua_isinteger(lua, low_index + 1));
    struct random_tensor *tensor = lua_newuserdatauv(lua, sizeof(*tensor), 0);
    *tensor = (struct random_tensor){
        nw_sandbox_draw_random(lua), count, dtype, has_integers, .low.real = low, .high.real = high};
    luaL_setmetatable(lua, TENSOR_TYPE);
    if (has_integers) {
        tensor->low.integer = check_integer(lua, low_index, "low");
        tensor->high.integer = check_integer(lua, low_index + 1, "high");
    }
    if (has_integers ? tensor->low.integer > tensor->high.integer : !(low <= high && isfinite(low) && isfinite(high)))
        luaL_error(lua, "low and high must be finite, with low <= high, but are %f and %f", low, high);
    if (!dtype_is_float(dtype) && (round_element(tensor, tensor->low).integer != tensor->low.integer ||
                                   round_element(tensor, tensor->high).integer != tensor->high.integer))
        luaL_error(lua, "%s cannot hold the range from %I to %I", dtype_names[dtype], (lua_Integer)tensor->low.integer,
                   (lua_Integer)tensor->high.integer);
    uint64_t span = (uint64_t)tensor->high.integer - (uint64_t)tensor->low.integer;
    tensor->value_count = has_integers && span < MAX_TABULATED_VALUES ? (uint32_t)span + 1 : 0;
    for (uint32_t i = 0; i < tensor->value_count; i++) {
        tensor->values[i] = round_element(tensor, (union element){.integer = tensor->low.integer + i});
        dtype_store(dtype, &tensor->codes[i], &tensor->values[i], 1);
    }
    return tensor;
}

const struct random_tensor *test_random_tensor(lua_State *lua, int index)
{
    return luaL_testudata(lua, index, TENSOR_TYPE);
}

/* Elements of a tensor that are `stride` apart. */
struct tensor_slice {
    const struct random_tensor *tensor;
    uint64_t first, stride;
};

static struct tensor_slice check_slice(lua_State *lua, int index, uint64_t count)
{
    struct tensor_slice slice = {.tensor = luaL_checkudata(lua, index, TENSOR_TYPE)};
    slice.first = check_range(lua, index + 1, "the first index", 0, (int64_t)slice.tensor->count - 1);
    slice.stride = check_range(lua, index + 2, "the stride", 0, INT64_MAX);
    if (slice.first + (nw_uint128)slice.stride * (count - 1) >= slice.tensor->count)
        luaL_error(lua, "%I elements from index %I with a stride of %I exceed the tensor's %I", (lua_Integer)count,
                   (lua_Integer)slice.first, (lua_Integer)slice.stride, (lua_Integer)slice.tensor->count);
    return slice;
}

static double get_real(struct tensor_slice slice, uint64_t index)
{
    union element value = get_element(slice.tensor, slice.first + index * slice.stride);
    return dtype_is_float(slice.tensor->dtype) ? value.real : (double)value.integer;
}

/* a:dot(first, stride, b, b_first, b_stride, count) */
static int call_dot(lua_State *lua)
{
    constexpr int64_t MAX_COUNT = 1 << 24;
    check_argument_count(lua, 7);
    uint64_t count = check_range(lua, 7, "the number of elements", 1, MAX_COUNT);
    struct tensor_slice a = check_slice(lua, 1, count), b = check_slice(lua, 4, count);
    double sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += get_real(a, i) * get_real(b, i);
    lua_pushnumber(lua, sum);
    return 1;
}

/* Its second upvalue is the method `dot`. */
static int index_tensor(lua_State *lua)
{
    const struct random_tensor *tensor = luaL_checkudata(lua, 1, TENSOR_TYPE);
    if (lua_type(lua, 2) == LUA_TSTRING && !strcmp(lua_tostring(lua, 2), "dot"))
        lua_pushvalue(lua, lua_upvalueindex(2));
    else
        push_element(lua, get_element(tensor, check_range(lua, 2, "the index", 0, (int64_t)tensor->count - 1)),
                     tensor->dtype);
    return 1;
}

void register_random_tensor_type(struct scenario *scenario)
{
    lua_State *lua = scenario->sandbox->lua;
    push_private_metatable(lua, TENSOR_TYPE);
    lua_pushlightuserdata(lua, scenario);
    lua_pushlightuserdata(lua, scenario);
    lua_pushcclosure(lua, call_dot, 1);
    lua_pushcclosure(lua, index_tensor, 2);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 1);
}
