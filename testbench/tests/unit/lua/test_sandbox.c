#include <stdlib.h>

#include "model/lua/sandbox/sandbox.h"
#include "testbench/tests/support/script.h"
#include "testbench/tests/support/test.h"

/* The running script's environment; `run_script` resets `error` and `output`. */
static struct nw_sandbox_options options;
static struct nw_overrides overrides;
static struct nw_error error;
static char output[1024];

static int append_output(lua_State *lua)
{
    size_t length = strlen(output);
    snprintf(output + length, sizeof(output) - length, "%s ", luaL_tolstring(lua, 1, nullptr));
    return 0;
}

static int issue_instruction(lua_State *lua)
{
    nw_sandbox_reset_idle_limits(nw_sandbox_get(lua));
    return lua_isyieldable(lua) ? lua_yield(lua, 0) : 0;
}

/* run_program(stream, function) runs a coroutine to its end. */
static int run_program(lua_State *lua)
{
    lua_State *thread = nw_sandbox_create_thread(lua, (uint64_t)lua_tointeger(lua, 1));
    lua_pushvalue(lua, 2);
    lua_xmove(lua, thread, 1);
    int status = LUA_YIELD, result_count;
    while (status == LUA_YIELD)
        status = lua_resume(thread, lua, 0, &result_count);
    if (status == LUA_OK)
        return 0;
    struct nw_error thread_error = {};
    nw_sandbox_get_thread_error(thread, &thread_error);
    return nw_sandbox_raise_error(lua, &thread_error);
}

static int get_location(lua_State *lua)
{
    struct nw_location location = nw_sandbox_get_caller(lua);
    lua_pushfstring(lua, "%s:%d", basename(location.file), location.line);
    return 1;
}

static int declare_param(lua_State *lua)
{
    return nw_sandbox_declare_param(lua, overrides);
}

static int check_options(lua_State *lua)
{
    nw_sandbox_check_options(lua, 1, (const char *const[]){"bursts", "hint", nullptr});
    return 0;
}

static const char *run_path(const char *path)
{
    static const luaL_Reg functions[] = {{"emit", append_output},
                                         {"issue", issue_instruction},
                                         {"run_program", run_program},
                                         {"get_location", get_location},
                                         {"param", declare_param},
                                         {"configure", check_options},
                                         {}};
    options.library_directory = script_get_path("library");
    options.max_memory = 8 << 20;
    options.max_idle_steps = 2000000;
    struct nw_sandbox *sandbox = nw_sandbox_new(options);
    lua_pushglobaltable(sandbox->lua);
    luaL_setfuncs(sandbox->lua, functions, 0);
    lua_pop(sandbox->lua, 1);
    error.text[0] = output[0] = '\0';
    bool succeeded = nw_sandbox_run_file(sandbox, path, &error);
    EXPECT_EQUAL(succeeded, !nw_has_error(&error));
    nw_sandbox_free(sandbox);
    return succeeded ? output : error.text;
}

/* Returns the script's output, or its error. */
static const char *run_script(const char *text)
{
    return run_path(script_write_file("main.lua", text));
}

static const char *run_with_override(const char *value, const char *text)
{
    struct nw_override override_list[] = {
        {"p", "replaced by the later one", false}, {"p", value, false}, {"q", "1", false}};
    overrides = (struct nw_overrides){override_list, NW_LENGTH(override_list)};
    const char *result = run_script(text);
    overrides = (struct nw_overrides){};
    CU_ASSERT(override_list[0].used && override_list[1].used && !override_list[2].used);
    return result;
}

#define EXPECT_OUTPUT(actual, expected) expect_text(actual, expected, __LINE__)
#define EXPECT_ERROR(text, line, cause) EXPECT_SCRIPT_ERROR(run_script(text), "main.lua", line, cause)

static void expect_text(const char *actual, const char *expected, unsigned line)
{
    expect_contains(actual, expected, __FILE__, line);
    expect_equal(strlen(actual), strlen(expected), actual, __FILE__, line);
}

static void test_host_access_is_rejected(void)
{
    const char *const names[] = {"io", "os", "debug", "load", "loadfile", "dofile", "coroutine", "package"};
    for (size_t i = 0; i < NW_LENGTH(names); i++) {
        char *text = nw_format("\nlocal x = %s", names[i]);
        EXPECT_ERROR(text, 2, "is not available");
        free(text);
    }
    EXPECT_OUTPUT(run_script("emit(string.dump) emit(getmetatable(_G))"), "nil false ");
    EXPECT_ERROR("\033Lua", 0, "binary chunk");
    EXPECT_ERROR("setmetatable({}, { __gc = print })", 1, "'__gc' is not available");
    EXPECT_ERROR("string.format('%p', {})", 1, "'%p' is not available");
}

static void test_undefined_name_suggests_nearest(void)
{
    EXPECT_ERROR("\nisue()", 2, "'isue' is not defined; did you mean 'issue'?");
    EXPECT_ERROR("local tile_rows = 1\nemit(tile_row)", 2, "did you mean 'tile_rows'?");
    EXPECT_OUTPUT(run_script("own = 3 emit(own) emit(rawget(_G, 'other'))"), "3 nil ");
    EXPECT_ERROR("configure { hint = 1, burst = 2, zzz = 3 }", 1, "unknown option 'burst'; did you mean 'bursts'?");
    EXPECT_ERROR("configure { 4 }", 1, "option keys must be strings");
}

static void test_errors_have_file_and_line(void)
{
    EXPECT_ERROR("\nx = = 1", 2, "unexpected symbol");
    EXPECT_ERROR("\nlocal x = {} + 1", 2, "arithmetic on a table");
    EXPECT_ERROR("\nerror('plain', 0)", 2, "plain");
    EXPECT_ERROR("\nerror({})", 2, "a table value");
    EXPECT_ERROR("\nerror()", 2, "a nil value");
    EXPECT_ERROR("\nerror(42)", 2, "42");
    EXPECT_ERROR("\nassert(false)", 2, "assertion failed");
    EXPECT_ERROR("local function f()\nreturn 1 + f() end f()", 2, "out of memory");
    EXPECT_ERROR("run_program(0, function()\nissue()\nerror({}) end)", 3, "a table value");
    EXPECT_ERROR("local t = {}\nwhile true do t[#t + 1] = ('x'):rep(10000) end", 2,
                 "out of memory: the script exceeds the limit of 8MiB");
    EXPECT_ERROR("run_program(0, function()\nlocal s = ('x'):rep(1 << 30) end)", 2, "out of memory");
    EXPECT_OUTPUT(
        run_script("emit(get_location())\nrun_program(0, function() emit(select(2, pcall(get_location))) end)"),
        "main.lua:1 main.lua:2 ");
}

static const char close_handler_loop[] =
    "pcall(function() local x <close> = setmetatable({}, { __close = function() repeat until false end })\n"
    "while true do end end)";

static const char *const infinite_loops[] = {
    "\nwhile true do end",
    "\nwhile true do pcall(function() while true do end end) end",
    "\nwhile true do xpcall(function() while true do end end, function() while true do end end) end",
    "local x <close> = setmetatable({}, { __close = function() while true do end end })\nwhile true do end",
    close_handler_loop,
    "run_program(0, function() issue()\nwhile true do pcall(function() while true do end end) end end)",
    "pcall(run_program, 0, function()\nwhile true do end end)",
    "table.sort({ 1, 2 }, function()\nwhile true do end end)",
    "\ntable.concat(setmetatable({}, { __index = table.concat }), '', 1, math.maxinteger)",
};

static void test_idle_loop_is_stopped(void)
{
    for (size_t i = 0; i < NW_LENGTH(infinite_loops); i++)
        EXPECT_ERROR(infinite_loops[i], 2, "issues nothing");
    EXPECT_OUTPUT(run_script("for _ = 1, 10 do for _ = 1, 1000000 do end issue() end emit('done')"), "done ");
}

#define TABLE_WITH_LENGTH(length) "local t = setmetatable({}, { __len = function() return " length " end })\n"

static void test_len_metamethod_cannot_bypass_limits(void)
{
    EXPECT_ERROR(TABLE_WITH_LENGTH("1 << 60") "table.insert(t, 1, 0)", 2, "too many elements");
    EXPECT_ERROR(TABLE_WITH_LENGTH("1 << 60") "table.remove(t, 1)", 2, "too many elements");
    EXPECT_ERROR(TABLE_WITH_LENGTH("1 << 60") "table.unpack(t)", 2, "too many results");
    EXPECT_ERROR(TABLE_WITH_LENGTH("1 << 60") "table.sort(t)", 2, "too long");
    EXPECT_ERROR("local t = {} for bit = 60, 0, -1 do t[1 << bit] = 0 end\ntable.move(t, 1, 1 << 60, 2)", 2,
                 "too many");
    EXPECT_ERROR("\ntable.move({}, 1, 2, math.maxinteger)", 2, "exceeds math.maxinteger");
    /* Each call is one Lua instruction, but counts a million steps. */
    EXPECT_ERROR(TABLE_WITH_LENGTH("1000000") "for _ = 1, 3 do table.insert(t, 1, nil) end", 2, "issues nothing");
    EXPECT_ERROR(TABLE_WITH_LENGTH("1000000") "for _ = 1, 3 do table.remove(t, 1) end", 2, "issues nothing");
    EXPECT_ERROR("\nfor _ = 1, 3 do table.move({}, 1, 1000000, 2) end", 2, "issues nothing");
    EXPECT_ERROR("local t = { ('x'):rep(100000):byte(1, -1) }\nfor _ = 1, 2 do table.sort(t) end", 2, "issues nothing");
}

static void test_table_library_matches_standard_lua(void)
{
    EXPECT_OUTPUT(
        run_script(
            "local t = { 'b' } table.insert(t, 'd') table.insert(t, 1, 'a') table.insert(t, 3, 'c')\n"
            "table.insert(t, 5, 'e') emit(table.concat(t))\n"
            "emit(table.remove(t)) emit(table.remove(t, 1)) emit(table.remove(t, 4)) emit(table.concat(t, ', '))\n"
            "emit(table.remove({})) emit(table.remove({ [0] = 'z' }, 0))"),
        "abcde e a nil b, c, d nil z ");
    EXPECT_OUTPUT(
        run_script("emit(table.concat(table.move({ 1, 2, 3 }, 1, 3, 2)))\n"
                   "emit(table.concat(table.move({ 1, 2, 3 }, 2, 3, 1)))\n"
                   "emit(table.concat(table.move({ 1, 2 }, 1, 2, 2, { 0 })))\n"
                   "emit(table.concat({ 1, -2, 3.0, 4.5, 'x' }, '/', 2)) emit(#table.concat({ 1 }, '/', 2, 1))\n"
                   "emit(table.concat({ [math.maxinteger] = 7 }, '/', math.maxinteger, math.maxinteger))"),
        "1123 233 012 -2/3.0/4.5/x 0 7 ");
    EXPECT_ERROR("table.insert({}, 2, 0)", 1, "position out of bounds");
    EXPECT_ERROR("table.insert({}, 0, 0)", 1, "position out of bounds");
    EXPECT_ERROR("table.insert({})", 1, "wrong number of arguments");
    EXPECT_ERROR("table.insert('text', 1)", 1, "table expected");
    EXPECT_ERROR("table.remove({ 1 }, 3)", 1, "position out of bounds");
    EXPECT_ERROR("table.concat { 1, {} }", 1, "invalid value (table) at index 2");
}

static void test_nesting_error_has_line(void)
{
    char brackets[1001] = "";
    for (const char *bracket = "{("; *bracket; bracket++) {
        memset(brackets, *bracket, sizeof(brackets) - 1);
        char *text = nw_format("\nlocal x =\n%s\n\n", brackets);
        EXPECT_ERROR(text, 3, "nested too deeply");
        script_write_file("deep.lua", text);
        EXPECT_SCRIPT_ERROR(run_script("require 'deep'"), "deep.lua", 3, "main.lua:1)");
        free(text);
    }
}

static bool is_third_call(void *call_count)
{
    return ++*(int *)call_count == 3;
}

static void test_interrupt_cannot_be_caught(void)
{
    for (size_t i = 0; i < NW_LENGTH(infinite_loops); i++) {
        int call_count = 0;
        options = (struct nw_sandbox_options){.is_interrupted = is_third_call, .context = &call_count};
        EXPECT_ERROR(infinite_loops[i], 2, "interrupted");
    }
    options = (struct nw_sandbox_options){};
}

#define MIXED_KEYS                          \
    "local old, new = {}, function() end\n" \
    "local t = { [new] = 9, [old] = 8, [true] = 7, b = 6, ab = 5, a = 4, [10] = 3, [1.5] = 2, [-1] = 1 }\n"

static void test_key_order_is_deterministic(void)
{
    EXPECT_OUTPUT(run_script(MIXED_KEYS "for _, v in pairs(t) do emit(v) end"), "1 2 3 4 5 6 7 8 9 ");
    EXPECT_OUTPUT(run_script(MIXED_KEYS "for _, v in next, t do emit(v) end"), "1 2 3 4 5 6 7 8 9 ");
    EXPECT_OUTPUT(run_script(MIXED_KEYS "for k, v in pairs(t) do t[k], t.ab = nil emit(v) end emit(next(t))"),
                  "1 2 3 4 6 7 8 9 nil ");
    EXPECT_OUTPUT(run_script(MIXED_KEYS "for k, v in next, t do t[k], t.ab = nil emit(v) end"), "1 2 3 4 6 7 8 9 ");
    EXPECT_OUTPUT(
        run_script("local t = { a = 1, c = 3 } for _ in next, t do end t.b = 2 for k in next, t do emit(k) end"),
        "a b c ");
    EXPECT_OUTPUT(run_script("local t = { a = 1, b = 2 } for x in next, t do for y in next, t do emit(x .. y) end end"),
                  "aa ab ba bb ");
    EXPECT_OUTPUT(run_script("for k in pairs { [math.maxinteger] = 1, [math.maxinteger - 1] = 1 } do emit(k % 10) end"),
                  "6 7 ");
    EXPECT_OUTPUT(
        run_script("for k in pairs(setmetatable({}, { __pairs = function() return ipairs { 5 } end })) do emit(k) end"),
        "1 ");
}

static void test_programs_yield_inside_loops_and_pcall(void)
{
    EXPECT_OUTPUT(
        run_script("run_program(0, function()\n"
                   "  for k in pairs { x = 1, y = 2 } do issue() emit(k) end\n"
                   "  emit(pcall(issue))\n"
                   "  emit(select(2, xpcall(function() issue() error('e', 0) end, function(m) return m .. '!' end)))\n"
                   "end)"),
        "x y true e! ");
}

static void test_sort_is_stable(void)
{
    EXPECT_OUTPUT(run_script("for n = 0, 300, 7 do\n"
                             "  local list = {}\n"
                             "  for i = 1, n do list[i] = { key = math.random(5), index = i } end\n"
                             "  table.sort(list, function(a, b) return a.key < b.key end)\n"
                             "  assert(#list == n)\n"
                             "  for i = 2, n do\n"
                             "    local a, b = list[i - 1], list[i]\n"
                             "    assert(a.key < b.key or a.key == b.key and a.index < b.index)\n"
                             "  end\n"
                             "end\n"
                             "local words = { 'c', 'a', 'b' } table.sort(words) emit(table.concat(words))"),
                  "abc ");
    EXPECT_ERROR("\ntable.sort { 1, 'a' }", 2, "attempt to compare");
}

static void test_tostring_hides_addresses(void)
{
    const char *text = "emit(tostring({})) emit(('%d%% %5s %s'):format(1, function() end, print))";
    char *first = strdup(run_script(text));
    void *heap_padding = malloc(1000);
    EXPECT_OUTPUT(run_script(text), first);
    EXPECT_CONTAINS(first, "table: 0x000000");
    EXPECT_CONTAINS(first, "1% function: 0x000000");
    EXPECT_CONTAINS(first, "function: builtin");
    free(heap_padding);
    free(first);
    EXPECT_OUTPUT(run_script("emit(tostring(setmetatable({}, { __tostring = function() return 'own' end })))"), "own ");
}

static void test_coroutines_have_separate_random_streams(void)
{
    EXPECT_OUTPUT(run_script("local function draw_number(stream) local x run_program(stream, function() x = "
                             "math.random(0) end) return x end\n"
                             "local first = draw_number(1) math.random()\n"
                             "emit(draw_number(1) == first) emit(draw_number(2) == first)\n"
                             "math.randomseed(7) local own = math.random() emit(draw_number(1) == first)\n"
                             "math.randomseed(7) emit(math.random() == own and own >= 0 and own < 1)\n"
                             "local seen = {} for _ = 1, 200 do seen[math.random(-1, 2)] = true end\n"
                             "for k in pairs(seen) do emit(k) end"),
                  "true false false true -1 0 1 2 ");
    char *first = strdup(run_script("emit(math.random(1 << 60))"));
    EXPECT_OUTPUT(run_script("emit(math.random(1 << 60))"), first);
    free(first);
    EXPECT_ERROR("math.random(2, 1)", 1, "interval is empty");
}

static void test_require_searches_caller_directory_then_library(void)
{
    script_write_file("parts/a.lua", "emit('once') return 'a' .. require 'b'");
    script_write_file("parts/b.lua", "return 'b'");
    script_write_file("library/b.lua", "return 'library'");
    script_write_file("library/lib/fault.lua", "return function()\nerror('deep') end");
    script_write_file("self.lua", "\nrequire 'self'");
    script_write_file("broken.lua", "\n\nend");
    EXPECT_OUTPUT(run_script("emit(require 'parts.a') emit(require 'parts.a') emit(require 'b')"),
                  "once ab ab library ");
    EXPECT_SCRIPT_ERROR(run_script("\n\nrequire('lib.fault')()"), "library/lib/fault.lua", 2, "main.lua:3)");
    EXPECT_SCRIPT_ERROR(run_script("require 'self'"), "self.lua", 2, "requires itself");
    EXPECT_SCRIPT_ERROR(run_script("require 'broken'"), "broken.lua", 3, "near 'end'");
    EXPECT_ERROR("require 'absent'", 1, "there is no absent.lua");
    EXPECT_ERROR("require 'b.lua'", 1, "leave out '.lua'");
    EXPECT_ERROR("require '../b'", 1, "names joined by dots");
    EXPECT_ERROR("require '/parts/b'", 1, "names joined by dots");
}

static void test_loader_handles_encodings_and_shebang(void)
{
    EXPECT_OUTPUT(run_script("\uFEFFemit(1)\r\nemit(get_location())\r\n"), "1 main.lua:2 ");
    EXPECT_OUTPUT(run_script("\uFEFF#!/usr/bin/env npuwave\nemit(get_location())"), "main.lua:2 ");
    EXPECT_OUTPUT(run_script("# and nothing else"), "");
    EXPECT_ERROR("\xff\xfen", 1, "UTF-16");
    EXPECT_ERROR("\nemit(\u201cx\u201d)", 2, "smart quote");
    EXPECT_SCRIPT_ERROR(run_path(script_get_path("absent.lua")), "absent.lua", 0, "No such file");
    EXPECT_SCRIPT_ERROR(run_path(script_get_path(".")), ".", 0, "a directory");
}

static void test_param_is_typed_by_default(void)
{
    EXPECT_OUTPUT(
        run_script("emit(param('p', 3)) emit(param('q', 0.5)) emit(param('r', '2KiB')) emit(param('s', false))"),
        "3 0.5 2048 false ");
    EXPECT_OUTPUT(run_with_override("-8KiB", "emit(param('p', 1))"), "-8192 ");
    EXPECT_OUTPUT(run_with_override("1e3", "emit(param('p', 1))"), "1000 ");
    EXPECT_OUTPUT(run_with_override("-2.5", "emit(param('p', 1.0))"), "-2.5 ");
    EXPECT_OUTPUT(run_with_override("1KiB", "emit(param('p', 1.0))"), "1024.0 ");
    EXPECT_OUTPUT(run_with_override("512", "emit(param('p', '1KiB') + 1)"), "513 ");
    EXPECT_OUTPUT(run_with_override("off", "emit(param('p', true))"), "false ");
    EXPECT_OUTPUT(run_with_override("007", "emit(param('p', 'text')) emit(param('p', 'text'))"), "007 007 ");
}

static void test_param_error_has_name_value_and_cause(void)
{
    static const char *const cases[][3] = {
        {"1.5", "param('p', 1)", "param 'p': '1.5' is not an integer"},
        {"64 MB", "param('p', 1)", "units of 1000 and 1024"},
        {"3ns", "param('p', 1)", "'3ns' is not an integer, or a size"},
        {"", "param('p', 1)", "'' is not an integer"},
        {"nan", "param('p', 1.0)", "'nan' is not a number"},
        {"maybe", "param('p', true)", "'maybe' is neither true nor false"},
        {"-1", "param('p', '1KiB')", "'-1' is not a size"},
        {"0", "param('p', 1, '', { min = 1 })", "'0' is below its minimum of 1"},
        {"2MiB", "param('p', '1KiB', '', { max = '1MiB' })", "'2MiB' is above its maximum of 1MiB"},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++)
        EXPECT_SCRIPT_ERROR(run_with_override(cases[i][0], cases[i][1]), "main.lua", 1, cases[i][2]);
    EXPECT_ERROR("param('p', 1)\nparam('p', 2)", 2, "main.lua:1");
    EXPECT_ERROR("param('p')", 1, "number, string or boolean expected");
    EXPECT_ERROR("param('a.b', 1)", 1, "invalid param name 'a.b'");
    EXPECT_ERROR("param('p', 1, '', { mn = 1 })", 1, "did you mean 'min'?");
    EXPECT_ERROR("param('p', 'x', '', { min = 1 })", 1, "only numbers and sizes");
}

TESTS(TEST(test_host_access_is_rejected), TEST(test_undefined_name_suggests_nearest),
      TEST(test_errors_have_file_and_line), TEST(test_idle_loop_is_stopped), TEST(test_interrupt_cannot_be_caught),
      TEST(test_len_metamethod_cannot_bypass_limits), TEST(test_table_library_matches_standard_lua),
      TEST(test_nesting_error_has_line), TEST(test_key_order_is_deterministic),
      TEST(test_programs_yield_inside_loops_and_pcall), TEST(test_sort_is_stable), TEST(test_tostring_hides_addresses),
      TEST(test_coroutines_have_separate_random_streams), TEST(test_require_searches_caller_directory_then_library),
      TEST(test_loader_handles_encodings_and_shebang), TEST(test_param_is_typed_by_default),
      TEST(test_param_error_has_name_value_and_cause));
