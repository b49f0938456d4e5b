#include <stdlib.h>

#include "model/engine/sim.h"
#include "model/lua/netlist/netlist_file.h"
#include "model/protocol/mem.h"
#include "testbench/output/netlist_print.h"
#include "testbench/tests/support/script.h"
#include "testbench/tests/support/test.h"

struct part {
    struct nw_module module;
    struct mem_req_out req;
    struct mem_req_ins req_in;
    struct mem_rsp_in rsp;
    uint32_t latency, size;
    bool on;
    const char *label;
};

static nw_cycle part_step(struct nw_module *, nw_cycle)
{
    return NW_NEVER;
}

static const struct nw_class part_class = {
    .name = "part",
    .size = sizeof(struct part),
    .step = part_step,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct part, req, mem_req, ""),
        NW_OPTIONAL_PORT(struct part, req_in, mem_req, ""),
        NW_OPTIONAL_PORT(struct part, rsp, mem_rsp, "")),
    .params = NW_PARAMS(
        NW_PARAM(struct part, latency, NW_CYCLES, "4", 1, 100, ""),
        NW_PARAM(struct part, size, NW_BYTES, "1024", 1, 1 << 30, ""),
        NW_SWITCH_AS("repeat", struct part, on, "false", ""),
        NW_TEXT(struct part, label, "none", "")),
    // clang-format on
};

static struct nw_netlist *netlist;
static struct nw_sandbox *sandbox;

/* Loads and elaborates `text`, replacing the previous netlist, and returns the error message or "". */
static const char *load_with_overrides(const char *text, struct nw_overrides overrides)
{
    nw_netlist_free(netlist);
    nw_sandbox_free(sandbox);
    netlist = nw_netlist_new();
    sandbox = nw_sandbox_new((struct nw_sandbox_options){});
    const struct nw_class *const classes[] = {&part_class, nullptr};
    nw_netlist_load(netlist, sandbox, script_write_file("chip.lua", text), classes, overrides);
    struct nw_sim *sim = nw_sim_new(netlist, 0);
    if (sim)
        nw_sim_free(sim);
    return netlist->error.text;
}

static const char *load_netlist(const char *text)
{
    return load_with_overrides(text, (struct nw_overrides){});
}

/* Returns what `print` writes. The caller frees it. */
static char *print_to_string(void (*print)(const struct nw_netlist *, FILE *))
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    print(netlist, stream);
    fclose(stream);
    return text;
}

static const char star_netlist[] =
    "local count = param('count', published(3, 'a sheet'), 'Blocks', { min = 1 })\n"
    "local fast, slow = clock('fast', published('2GHz', 'a \"sheet\"\\n\\\\')), clock('slow', 1e9)\n"
    "local hub = scope('top', fast):add('part', 'hub', { latency = '3ns', label = ']] \\r007' }, slow)\n"
    "for i = 0, count - 1 do\n"
    "  local unit = scope('block' .. i, fast):scope('core'):add('part', 'unit', {\n"
    "    latency = fitted('3ns', 'a curve'), size = assumed(2^11), ['repeat'] = true, label = '007' })\n"
    "  connect(unit.req, hub.req_in[i], { latency = assumed('2ns', 'wires'), depth = i + 1 })\n"
    "end\n"
    "connect(hub.req, hub.req_in[count])\n";

static void test_file_declares_clocks_instances_and_links(void)
{
    CU_ASSERT_STRING_EQUAL_FATAL(load_netlist(star_netlist), "");
    EXPECT_EQUAL(netlist->instances.count, 4);
    const struct nw_instance *hub = netlist->instances.at[0], *unit = netlist->instances.at[3];
    CU_ASSERT_STRING_EQUAL(unit->path, "block2.core.unit");
    EXPECT_EQUAL(hub->settings[0].value, 3);
    EXPECT_EQUAL(unit->settings[0].value, 6);
    EXPECT_EQUAL(unit->settings[0].input.origin, NW_FITTED);
    EXPECT_EQUAL(unit->settings[1].value, 2048);
    EXPECT_EQUAL(netlist->wires.at[2]->to.index, 2);
    EXPECT_EQUAL(netlist->wires.at[2]->latency, 4);
    EXPECT_EQUAL(netlist->wires.at[2]->depth, 3);
    EXPECT_EQUAL(netlist->wires.at[3]->latency, 1);
    EXPECT_EQUAL(netlist->wires.at[3]->depth, 4);
    EXPECT_EQUAL(sandbox->params.at[0].origin, NW_PUBLISHED);
    CU_ASSERT_STRING_EQUAL(sandbox->params.at[0].source, "a sheet");
}

static void test_overrides_apply_in_order(void)
{
    struct nw_override override_list[] = {{"count", "5", false},
                                          {"chip.count", "2", false},
                                          {"other", "1", false},
                                          {"part.latency", "9", false},
                                          {"block1.*.latency", "7", false}};
    CU_ASSERT_STRING_EQUAL_FATAL(
        load_with_overrides(star_netlist, (struct nw_overrides){override_list, NW_LENGTH(override_list)}), "");
    EXPECT_EQUAL(netlist->instances.count, 3);
    EXPECT_EQUAL(netlist->instances.at[1]->settings[0].value, 9);
    EXPECT_EQUAL(netlist->instances.at[2]->settings[0].value, 7);
    CU_ASSERT(override_list[0].used && override_list[1].used && !override_list[2].used && override_list[3].used &&
              override_list[4].used);

    struct nw_override typo = {"part.latncy", "9", false}, out_of_range = {"part.latency", "101", false};
    EXPECT_CONTAINS(load_with_overrides(star_netlist, (struct nw_overrides){&typo, 1}), "did you mean 'part.latency'?");
    EXPECT_CONTAINS(load_with_overrides(star_netlist, (struct nw_overrides){&out_of_range, 1}),
                    "--set part.latency=101: latency of top.hub");
}

static void test_errors_have_line(void)
{
    static const char *const cases[][2] = {
        {"top:add('prat', 'x')", "there is no class 'prat'; did you mean 'part'?"},
        {"top:add('part', 'a')", "'top.a' already exists"},
        {"top:add('part', 'x y')", "'top.x y' is not a name"},
        {"top:add('part')", "string expected"},
        {"top.add('part', 'x')", "with a colon"},
        {"top:add('part', 'x', core)", "must be a table"},
        {"top:add('part', 'x', { 4 })", "must have string keys"},
        {"top:add('part', 'x', { latncy = 4 })", "no parameter 'latncy'; did you mean 'latency'?"},
        {"top:add('part', 'x', { latency = 101 })", "latency of top.x: '101' is outside the range 1cy to 100cy"},
        {"top:add('part', 'x', { latency = -1 })", "'-1' is not cycles"},
        {"top:add('part', 'x', { latency = 1.5 })", "'1.5' is not an integer"},
        {"top:add('part', 'x', { latency = '3KiB' })", "'3KiB' is not cycles or a time"},
        {"top:add('part', 'x', { latency = {} })", "latency must be a number, a string or a boolean"},
        {"top:add('part', 'x', { size = {}, zzz = 1, latency = 0, yyy = 1 })", "latency of top.x"},
        {"top:add('part', 'x', { ['repeat'] = 'often' })", "neither true nor false"},
        {"top:add('part', 'x', { label = 'a\\0b' })", "zero byte"},
        {"top:add('part', 'x', {}, 'croe')", "there is no clock 'croe'; did you mean 'core'?"},
        {"top:add('part', 'x')", "the port top.x.req is not connected"},
        {"scope('s'):add('part', 'x')", "s.x has no clock"},
        {"scope('s', 5)", "expected a clock"},
        {"clock('core', '1GHz')", "declared twice"},
        {"clock('c', '5ns')", "is not a frequency"},
        {"clock('c', 1.65)", "frequency of c"},
        {"clock('c')", "frequency must be"},
        {"published(4)", "string expected"},
        {"assumed(nil, 'why')", "must be a number"},
        {"local x = assumed(4) + 1", "arithmetic on a marked value"},
        {"a.latency = 4", "parameters go to add()"},
        {"connect(a.rq[100], a.req_in[1])", "class part has no port 'rq'; did you mean 'req'?"},
        {"top:add('throttle', 'x')", "there is no class 'throttle'. A class of your own needs --plugin."},
        {"connect(a.reqq, a.req_in[1])", "class part has no port 'reqq'; did you mean 'req'?"},
        {"connect(a.req, a.req_i[1])", "class part has no port 'req_i'"},
        {"connect('top.b.req', a.req_in[1])", "there is no instance 'top.b'; did you mean 'top.a'?"},
        {"connect(a, a.req_in[1])", "top.a is an instance"},
        {"connect(a.req)", "port expected"},
        {"connect(a.req_in[1], a.req)", "a link starts at an output"},
        {"connect(a.req, a.req)", "a link ends at an input"},
        {"connect(a.req, a.rsp)", "protocol mismatch: top.a.req sends mem_req, but top.a.rsp takes mem_rsp"},
        {"connect(a.req, a.req_in)", "is an array"},
        {"connect(a.req, a.req_in[-1])", "give an index from [0]"},
        {"connect(a.req, a.req_in[0.5])", "must be an integer"},
        {"connect(a.req[0], a.req_in[1])", "is not an array"},
        {"connect(a.req, a.req_in[1])", "top.a.req is bound twice"},
        {"connect(a.req, a.req_in[1], { latency = 0 })", "outside the range"},
        {"connect(a.req, a.req_in[1], { dept = 2 })", "did you mean 'depth'?"},
        {"pcall(connect, a.req, a.rsp)", "protocol mismatch"},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        char *text = nw_format("local core = clock('core', '1GHz') local top = scope('top', core)\n"
                               "local a = top:add('part', 'a') connect(a.req, a.req_in[0])\n%s\n",
                               cases[i][0]);
        EXPECT_SCRIPT_ERROR(load_netlist(text), "chip.lua", 3, cases[i][1]);
        free(text);
    }
    EXPECT_SCRIPT_ERROR(load_netlist(""), "chip.lua", 0, "adds no instance");
}

static void test_error_in_required_file_names_caller(void)
{
    script_write_file("lib/unit.lua",
                      "return function(params)\nscope('s', clock('c', '1GHz')):add('part', 'x', params) end");
    const char *message = load_netlist("\n\nrequire 'lib.unit' { latency = 0 }");
    EXPECT_SCRIPT_ERROR(message, "lib/unit.lua", 2, "outside the range");
    EXPECT_CONTAINS(message, "chip.lua:3)");
}

static void test_flat_form_round_trips(void)
{
    struct nw_override override = {"block1.*.size", "4KiB", false};
    CU_ASSERT_STRING_EQUAL_FATAL(load_with_overrides(star_netlist, (struct nw_overrides){&override, 1}), "");
    char *flat = print_to_string(netlist_print_flat);
    EXPECT_CONTAINS(flat, "{ latency = fitted(\"3ns\", \"a curve\"), size = overridden(\"4KiB\"), [\"repeat\"] = true");
    CU_ASSERT_STRING_EQUAL_FATAL(load_netlist(flat), "");
    CU_ASSERT_STRING_EQUAL(netlist->clocks.at[0]->frequency.input.source, "a \"sheet\"\n\\");
    CU_ASSERT_STRING_EQUAL(netlist->instances.at[0]->settings[3].input.text, "]] \r007");
    CU_ASSERT_STRING_EQUAL(netlist->instances.at[1]->settings[3].input.text, "007");
    char *reprinted = print_to_string(netlist_print_flat);
    CU_ASSERT_STRING_EQUAL(reprinted, flat);
    free(reprinted);
    free(flat);
}

static void test_equal_values_share_row(void)
{
    CU_ASSERT_STRING_EQUAL_FATAL(load_netlist(star_netlist), "");
    char *values = print_to_string(netlist_print_values);
    EXPECT_CONTAINS(values, "fitted   a curve (in 3 of block[0-2].core.unit)\n");
    EXPECT_CONTAINS(values, "1KiB     default  (in top.hub)\n");
    EXPECT_CONTAINS(values, "part.req > part.req_in latency  4cy  assumed  wires");
    free(values);
}

static void print_unfolded_graph(const struct nw_netlist *source, FILE *stream)
{
    netlist_print_dot(source, false, stream);
}

static void test_graph_nests_scopes(void)
{
    CU_ASSERT_STRING_EQUAL_FATAL(load_netlist(star_netlist), "");
    char *graph = print_to_string(print_unfolded_graph);
    EXPECT_CONTAINS(graph, "    }\n  }\n"
                           "  subgraph \"cluster_block1\" { label = \"block1\"\n"
                           "    subgraph \"cluster_block1.core\" { label = \"core\"\n"
                           "      \"block1.core.unit part\" [");
    EXPECT_CONTAINS(graph, "\"block1.core.unit part\" -> \"top.hub part\" [");
    EXPECT_CONTAINS(graph, "tooltip = \"unit.req > hub.req_in[1]: 4cy, depth 2\"]");
    free(graph);
}

/* Allocates garbage between the ports, so that address order differs from creation order. */
static void test_ports_have_names_and_creation_order(void)
{
    EXPECT_CONTAINS(load_netlist("local unit, ages, seen = add('part', 'unit', nil, clock('c', 1e9)), {}, 0\n"
                                 "for age = 1, 2000 do ages[unit.req_in[age]] = age; local _ = unit.req_in[-age] end\n"
                                 "for port, age in pairs(ages) do\n"
                                 "  seen = seen + 1\n"
                                 "  assert(age == seen and tostring(port) == 'unit.req_in[' .. age .. ']')\n"
                                 "end\n"
                                 "error(seen .. ' ' .. tostring(unit.req_in[math.mininteger]))"),
                    "2000 unit.req_in[-9223372036854775808]");
}

TESTS(TEST(test_ports_have_names_and_creation_order), TEST(test_file_declares_clocks_instances_and_links),
      TEST(test_overrides_apply_in_order), TEST(test_errors_have_line), TEST(test_error_in_required_file_names_caller),
      TEST(test_flat_form_round_trips), TEST(test_equal_values_share_row), TEST(test_graph_nests_scopes));
