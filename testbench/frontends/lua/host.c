/* The calls that take no simulated time: memory's contents, statistics and results. */
#include <jansson.h>
#include <math.h>

#include "model/base/arith.h"
#include "testbench/frontends/lua/random_tensor.h"
#include "testbench/runtime/comparison.h"

constexpr uint64_t BATCH_ELEMENTS = 512; /* few, since a Lua function may nest these calls 200 deep */
constexpr int VALUE_INDEX = 4;

/* The arguments (address, n, dtype, value) of a call on many elements. */
struct element_range {
    struct nw_runtime *runtime;
    nw_site site;
    nw_address address;
    uint64_t count;
    enum dtype dtype;
    const struct random_tensor *tensor; /* if `value` is one */
    bool is_function;
    uint8_t bytes[BATCH_ELEMENTS * sizeof(union element)]; /* of `value`, for one batch */
};

static void check_element_range(lua_State *lua, const char *call, struct element_range *range)
{
    range->runtime = require_host(lua, call);
    range->count = check_range(lua, 2, "the number of elements", 0, NW_MAX_BUFFER_BYTES);
    range->dtype = check_dtype(lua, 3);
    range->address = check_address(lua, 1);
    range->site = get_call_site(lua);
    check_status(lua, nw_check_host_range(range->runtime, range->site, range->address,
                                          (int64_t)dtype_compute_size(range->dtype, range->count)));
}

/* `value` is a constant, a function of the index, or a random tensor. */
static void check_value(lua_State *lua, struct element_range *range)
{
    range->tensor = test_random_tensor(lua, VALUE_INDEX);
    range->is_function = lua_isfunction(lua, VALUE_INDEX);
    if (range->tensor && (range->tensor->dtype != range->dtype || range->tensor->count < range->count))
        luaL_error(lua, "the random tensor has %I elements of %s, but the call needs %I of %s",
                   (lua_Integer)range->tensor->count, dtype_names[range->tensor->dtype], (lua_Integer)range->count,
                   dtype_names[range->dtype]);
    if (!range->tensor && !range->is_function)
        check_element(lua, VALUE_INDEX, range->dtype);
}

/* Sets `bytes` for the batch that starts at the index `first`. Returns its number of elements. */
static uint64_t encode_batch(lua_State *lua, struct element_range *range, uint64_t first)
{
    union element values[BATCH_ELEMENTS];
    uint64_t count = nw_min(BATCH_ELEMENTS, range->count - first);
    if (range->tensor) {
        encode_random_elements(range->tensor, first, count, range->bytes);
    } else if (range->is_function) {
        for (uint64_t i = 0; i < count; i++) {
            lua_pushvalue(lua, VALUE_INDEX);
            lua_pushinteger(lua, (lua_Integer)first + (lua_Integer)i);
            lua_call(lua, 1, 1);
            values[i] = check_element(lua, lua_gettop(lua), range->dtype);
            lua_pop(lua, 1);
        }
        dtype_store(range->dtype, range->bytes, values, count);
    } else if (!first) {
        union element constant = check_element(lua, VALUE_INDEX, range->dtype);
        for (uint64_t i = 0; i < count; i++)
            values[i] = constant;
        dtype_store(range->dtype, range->bytes, values, count);
    }
    nw_sandbox_reset_idle_limits(get_scenario(lua)->sandbox);
    return count;
}

static void write_range(lua_State *lua, struct element_range *range)
{
    for (uint64_t first = 0; first < range->count && !nw_runtime_is_dry_run(range->runtime); first += BATCH_ELEMENTS) {
        int64_t bytes = (int64_t)dtype_compute_size(range->dtype, encode_batch(lua, range, first));
        check_status(lua, nw_write_memory(range->runtime, range->site,
                                          range->address + (int64_t)dtype_compute_size(range->dtype, first),
                                          range->bytes, bytes));
    }
}

static int call_fill(lua_State *lua)
{
    struct element_range range;
    check_element_range(lua, "fill", &range);
    check_value(lua, &range);
    check_argument_count(lua, VALUE_INDEX);
    write_range(lua, &range);
    return 0;
}

static int call_fill_random(lua_State *lua)
{
    struct element_range range;
    check_element_range(lua, "fill_random", &range);
    check_argument_count(lua, VALUE_INDEX + 1);
    range.tensor = push_random_tensor(lua, range.count, range.dtype, VALUE_INDEX);
    write_range(lua, &range);
    return 1;
}

static int call_check_values(lua_State *lua)
{
    struct element_range range;
    check_element_range(lua, "check_values", &range);
    check_value(lua, &range);
    check_argument_count(lua, VALUE_INDEX + 1);
    struct nw_comparison comparison = {.dtype = range.dtype, .tolerance = luaL_optnumber(lua, VALUE_INDEX + 1, 0)};
    check_status(lua, nw_begin_comparison(range.runtime, range.site, "check_values", &comparison));
    for (uint64_t first = 0; first < range.count && !nw_runtime_is_dry_run(range.runtime); first += BATCH_ELEMENTS) {
        uint8_t actual[sizeof(range.bytes)];
        uint64_t count = encode_batch(lua, &range, first);
        check_status(lua, nw_read_memory(range.runtime, range.site,
                                         range.address + (int64_t)dtype_compute_size(range.dtype, first), actual,
                                         (int64_t)dtype_compute_size(range.dtype, count)));
        nw_compare_elements(&comparison, first, actual, range.bytes, count);
    }
    check_status(lua, nw_end_comparison(range.runtime, range.site, &comparison, range.address, range.count,
                                        "the expected values"));
    lua_pushboolean(lua, !comparison.mismatch_count);
    return 1;
}

static int call_peek(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "peek");
    enum dtype dtype = check_dtype(lua, 2);
    check_argument_count(lua, 2);
    uint8_t bytes[sizeof(union element)];
    union element value;
    check_status(lua,
                 nw_read_memory(runtime, get_call_site(lua), check_address(lua, 1), bytes, dtype_get_bytes(dtype)));
    dtype_load(dtype, bytes, &value, 1);
    push_element(lua, value, dtype);
    return 1;
}

static int call_warm(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "warm");
    int64_t bytes = check_integer(lua, 2, "bytes");
    check_argument_count(lua, 2);
    check_status(lua, nw_warm_memory(runtime, get_call_site(lua), check_address(lua, 1), bytes));
    return 0;
}

static int call_stat(lua_State *lua)
{
    struct nw_runtime *runtime = require_chip(lua);
    uint64_t total;
    check_status(lua, nw_get_statistic(runtime, luaL_checkstring(lua, 1), &total));
    lua_pushinteger(lua, (lua_Integer)total);
    return 1;
}

static json_t *convert_to_json(lua_State *lua, int index)
{
    if (lua_isinteger(lua, index))
        return json_integer(lua_tointeger(lua, index));
    if (lua_type(lua, index) == LUA_TNUMBER)
        return isfinite(lua_tonumber(lua, index)) ? json_real(lua_tonumber(lua, index)) : json_null();
    if (lua_isboolean(lua, index))
        return json_boolean(lua_toboolean(lua, index));
    luaL_argexpected(lua, lua_isstring(lua, index), index, "a number, string or boolean");
    return json_string(lua_tostring(lua, index));
}

static int call_report(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 1);
    check_argument_count(lua, 2);
    check_status(lua, nw_report_result(get_scenario(lua)->runtime, name, convert_to_json(lua, 2)));
    return 0;
}

static int call_check(lua_State *lua)
{
    struct nw_runtime *runtime = require_chip(lua);
    luaL_checkany(lua, 1);
    const char *message = luaL_checkstring(lua, 2);
    if (!lua_toboolean(lua, 1))
        check_status(lua, nw_report_failed_check(runtime, get_call_site(lua), message));
    lua_pushboolean(lua, lua_toboolean(lua, 1));
    return 1;
}

void register_host_calls(struct scenario *scenario)
{
    static const luaL_Reg calls[] = {{"fill", call_fill},
                                     {"fill_random", call_fill_random},
                                     {"check_values", call_check_values},
                                     {"peek", call_peek},
                                     {"warm", call_warm},
                                     {"stat", call_stat},
                                     {"report", call_report},
                                     {"check", call_check},
                                     {}};
    register_functions(scenario, calls);
    register_random_tensor_type(scenario);
}
