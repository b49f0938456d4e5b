#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"
#include "testbench/tests/support/test.h"
#include "traces/export/vcd.h"

struct dump {
    struct vcd *vcd;
    FILE *out;
    char *text;
    size_t size;
};

static struct vcd_signal *create_dump(struct dump *dump, nw_time from, nw_time to, enum vcd_type type)
{
    dump->vcd = vcd_create((struct trace_span){from, to});
    dump->out = open_memstream(&dump->text, &dump->size);
    return vcd_create_signal(dump->vcd, "m", "", "s", type);
}

/* A dump of one signal, whose code is "!". */
static struct vcd_signal *begin_dump(struct dump *dump, nw_time from, nw_time to, enum vcd_type type)
{
    struct vcd_signal *signal = create_dump(dump, from, to, type);
    vcd_begin(dump->vcd, dump->out, nullptr);
    return signal;
}

/* Ends the dump and returns the text after `marker`, with newlines as spaces. The caller frees `dump->text`. */
static const char *end_dump(struct dump *dump, const char *marker)
{
    vcd_end(dump->vcd);
    fclose(dump->out);
    for (char *cursor = dump->text; (cursor = strchr(cursor, '\n'));)
        *cursor = ' ';
    return strstr(dump->text, marker) + strlen(marker);
}

static void expect_values(struct dump *dump, const char *expected)
{
    const char *values = end_dump(dump, "$enddefinitions $end ");
    EXPECT_CONTAINS(values, expected);
    EXPECT_EQUAL(strlen(values), strlen(expected) + 1);
    free(dump->text);
}

static void times_exceed_32_bits(void)
{
    struct dump dump;
    struct vcd_signal *signal = create_dump(&dump, 0, UINT64_C(1) << 50, VCD_ADDRESS);
    vcd_set_number(dump.vcd, signal, 0, 1, UINT64_C(1) << 63);
    vcd_begin(dump.vcd, dump.out, nullptr);
    CU_ASSERT_STRING_EQUAL(vcd_get_range(signal), "[63:0]");
    vcd_set_number(dump.vcd, signal, (UINT64_C(1) << 32) + 1, UINT64_C(1) << 40, UINT64_C(1) << 63 | 1);
    vcd_set_number(dump.vcd, signal, 7, 9, 0);
    expect_values(&dump, "#0 $dumpvars bz ! $end #7 b0 ! #9 bz ! #4294967297 "
                         "b1000000000000000000000000000000000000000000000000000000000000001 ! "
                         "#1099511627776 bz ! #1125899906842624");
}

static void adjacent_intervals_produce_no_glitch(void)
{
    struct dump dump;
    struct vcd_signal *signal = begin_dump(&dump, 0, 40, VCD_BIT);
    vcd_add_amount(dump.vcd, signal, 0, 10, 1);
    vcd_add_amount(dump.vcd, signal, 10, 30, 1);
    vcd_add_amount(dump.vcd, signal, 15, 20, 1);
    vcd_add_amount(dump.vcd, signal, 35, 35, 1);
    expect_values(&dump, "#0 $dumpvars 1! $end #30 0! #40");
}

static void window_starts_with_active_values(void)
{
    struct dump dump;
    struct vcd_signal *signal = begin_dump(&dump, 100, 200, VCD_COUNT);
    vcd_add_amount(dump.vcd, signal, 10, 100, 8);
    vcd_add_amount(dump.vcd, signal, 20, 150, 1);
    vcd_add_amount(dump.vcd, signal, 100, NW_NEVER, 2);
    vcd_add_amount(dump.vcd, signal, 201, 300, 4);
    expect_values(&dump, "#100 $dumpvars b11 ! $end #150 b10 ! #200");
}

static void outer_value_resumes_after_nested_interval(void)
{
    struct dump dump;
    struct vcd_signal *signal = begin_dump(&dump, 0, 50, VCD_TEXT);
    vcd_set_text(dump.vcd, signal, 10, 50, "long");
    vcd_set_text(dump.vcd, signal, 20, 30, "short");
    expect_values(&dump, "#0 $dumpvars s\\000 ! $end #10 slong ! #20 sshort ! #30 slong ! #50 s\\000 !");
}

static void list_joins_values_with_equal_start(void)
{
    struct dump dump;
    struct vcd_signal *signal = begin_dump(&dump, 10, 25, VCD_LIST);
    vcd_set_text(dump.vcd, signal, 5, 30, "a");
    vcd_set_text(dump.vcd, signal, 10, 20, "b");
    vcd_set_text(dump.vcd, signal, 10, 30, "c");
    expect_values(&dump, "#10 $dumpvars sc\\040b ! $end #20 sc ! #25");
}

static void text_is_escaped_to_one_token(void)
{
    struct dump dump;
    struct vcd_signal *signal = begin_dump(&dump, 0, 1, VCD_TEXT);
    vcd_set_text(dump.vcd, signal, 0, NW_NEVER, "%s", "?red? $end\n\\\xc3\xa9");
    expect_values(&dump, "#0 $dumpvars s\\040?red?\\040$end\\012\\134\\303\\251 ! $end #1");
}

static void rates_are_reals_and_add_to_their_total(void)
{
    struct dump dump;
    struct vcd_signal *total = create_dump(&dump, 0, 9, VCD_RATE),
                      *part = vcd_create_signal(dump.vcd, "m", "", "t", VCD_RATE);
    part->total = total;
    vcd_begin(dump.vcd, dump.out, nullptr);
    vcd_add_amount(dump.vcd, total, 0, NW_NEVER, 2000);
    vcd_add_amount(dump.vcd, part, 9, NW_NEVER, 5);
    expect_values(&dump, "#0 $dumpvars r2.000 ! r0.000 \" $end #9 r0.005 \" r2.005 !");
}

static void scopes_nest_once_and_in_natural_order(void)
{
    struct dump dump;
    create_dump(&dump, 0, 0, VCD_BIT);
    vcd_create_signal(dump.vcd, "b10", "in[3]", "$end x", VCD_BIT);
    vcd_create_signal(dump.vcd, "b1", "", "y", VCD_BIT);
    vcd_create_signal(dump.vcd, "b2", "", "z", VCD_BIT);
    vcd_create_signal(dump.vcd, "b10", "", "w", VCD_BIT);
    vcd_begin(dump.vcd, dump.out, nullptr);
    EXPECT_CONTAINS(end_dump(&dump, "1ps $end "),
                    "$scope module chip $end $scope module b1 $end $var wire 1 # y $end $upscope $end "
                    "$scope module b2 $end $var wire 1 $ z $end $upscope $end "
                    "$scope module b10 $end $var wire 1 % w $end "
                    "$scope module in_3 $end $var wire 1 \" _end_x $end $upscope $end $upscope $end "
                    "$scope module m $end $var wire 1 ! s $end $upscope $end $upscope $end $enddefinitions");
    free(dump.text);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void codes_are_distinct_beyond_two_characters(void)
{
    constexpr int SIGNAL_COUNT = 94 + 94 * 94 + 100;
    struct dump dump;
    const char **codes = nw_alloc(SIGNAL_COUNT, sizeof(*codes));
    codes[0] = create_dump(&dump, 0, 0, VCD_BIT)->code;
    for (size_t i = 1; i < SIGNAL_COUNT; i++)
        codes[i] = vcd_create_signal(dump.vcd, "m", "", "s", VCD_BIT)->code;
    qsort(codes, SIGNAL_COUNT, sizeof(*codes), compare_strings);
    size_t mismatch_count = 0;
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        mismatch_count += i && !strcmp(codes[i - 1], codes[i]);
        for (const char *digit = codes[i]; *digit; digit++)
            mismatch_count += *digit < '!' || *digit > '~';
    }
    EXPECT_EQUAL(mismatch_count, 0);
    free(codes);
    vcd_begin(dump.vcd, dump.out, nullptr);
    end_dump(&dump, "");
    free(dump.text);
}

static void counter_matches_reference_array(void)
{
    constexpr int TIME_STEPS = 60000;
    constexpr int MAX_DURATION = 5000;
    struct dump dump;
    struct vcd_signal *signal = begin_dump(&dump, 0, TIME_STEPS, VCD_COUNT);
    int *deltas = nw_alloc(TIME_STEPS + 2 * MAX_DURATION, sizeof(*deltas));
    uint64_t seed = 1;
    for (nw_time now = 0; now < TIME_STEPS; now++) {
        nw_time start = now + nw_random(&seed) % MAX_DURATION, stop = start + nw_random(&seed) % MAX_DURATION;
        vcd_advance_time(dump.vcd, now);
        vcd_add_amount(dump.vcd, signal, start, stop, 1);
        deltas[start]++;
        deltas[stop]--;
    }
    const char *cursor = strstr(end_dump(&dump, "$dumpvars"), "#");
    size_t mismatch_count = 0;
    for (int now = 1, count = deltas[0]; cursor && now <= TIME_STEPS; count += deltas[now++]) {
        if (!deltas[now])
            continue;
        char *number_end;
        mismatch_count +=
            strtol(cursor + 1, &number_end, 10) != now || strtol(number_end + 2, nullptr, 2) != count + deltas[now];
        cursor = strchr(number_end, '#');
    }
    EXPECT_EQUAL(mismatch_count, 0);
    EXPECT_BETWEEN(dump.size, 5 * TIME_STEPS, 30 * TIME_STEPS);
    free(deltas);
    free(dump.text);
}

TESTS(TEST(times_exceed_32_bits), TEST(adjacent_intervals_produce_no_glitch), TEST(window_starts_with_active_values),
      TEST(outer_value_resumes_after_nested_interval), TEST(list_joins_values_with_equal_start),
      TEST(text_is_escaped_to_one_token), TEST(rates_are_reals_and_add_to_their_total),
      TEST(scopes_nest_once_and_in_natural_order), TEST(codes_are_distinct_beyond_two_characters),
      TEST(counter_matches_reference_array));
