/* Numbers with units, as users write them: 15cy, 65ns, 8KiB, 1.65GHz. */
#pragma once

#include <stdint.h>

#include "model/base/error.h"

constexpr uint64_t NW_PS_PER_SECOND = 1000000000000;

enum nw_unit {
    NW_COUNT,
    NW_BYTES,
    NW_CYCLES, /* a time is accepted too, and rounded up to whole cycles */
    NW_TIME,   /* stored in picoseconds; a number with no suffix is in nanoseconds */
    NW_HERTZ,
    NW_BYTES_PER_CYCLE,
    NW_PERCENT,
    /* These need their suffix, unless the number is 0. */
    NW_ENERGY,  /* stored in femtojoules */
    NW_POWER,   /* in microwatts */
    NW_CURRENT, /* in microamperes */
    NW_VOLTAGE, /* in millivolts */
};

/* `hz` is the frequency that converts a time to cycles; other units ignore it. */
[[nodiscard]] bool nw_value_parse(const char *text, enum nw_unit unit, uint64_t hz, uint64_t *value,
                                  struct nw_error *error);

struct nw_value_text {
    char text[32];
};

/* Formats `value` exactly, with the largest suitable suffix. nw_value_parse accepts the result. */
struct nw_value_text nw_value_format(uint64_t value, enum nw_unit unit);

/* Returns the suffix of the unit in which values are stored: "", "B", "cy", "ps", ... */
const char *nw_unit_get_suffix(enum nw_unit unit);

/* Returns the unit that the suffix of `text` implies: "65ns" is NW_TIME, and "65" is NW_COUNT. */
enum nw_unit nw_value_detect_unit(const char *text);

/* Whether `text` has a suffix that may be decimal or binary, as in 8KB or 4 M. */
bool nw_value_is_ambiguous_size(const char *text);

/* Accepts true, on, yes, 1 and their opposites. */
[[nodiscard]] bool nw_switch_parse(const char *text, bool *value, struct nw_error *error);
