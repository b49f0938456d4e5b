#include "model/base/value.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/base/arith.h"

struct suffix {
    const char *text;
    enum nw_unit unit;
    uint64_t scale;
};

/* Each unit's suffixes, smallest first. Of those with equal scale, only the first is used for formatting. */
static const struct suffix suffixes[] = {
    {"", NW_COUNT, 1},
    {"B", NW_BYTES, 1},
    {"bytes", NW_BYTES, 1},
    {"KiB", NW_BYTES, UINT64_C(1) << 10},
    {"MiB", NW_BYTES, UINT64_C(1) << 20},
    {"GiB", NW_BYTES, UINT64_C(1) << 30},
    {"TiB", NW_BYTES, UINT64_C(1) << 40},
    {"cy", NW_CYCLES, 1},
    {"ck", NW_CYCLES, 1},
    {"cycle", NW_CYCLES, 1},
    {"cycles", NW_CYCLES, 1},
    {"ps", NW_TIME, 1},
    {"ns", NW_TIME, 1000},
    {"us", NW_TIME, 1000000},
    {"\u00b5s", NW_TIME, 1000000},
    {"\u03bcs", NW_TIME, 1000000},
    {"ms", NW_TIME, 1000000000},
    {"s", NW_TIME, NW_PS_PER_SECOND},
    {"Hz", NW_HERTZ, 1},
    {"kHz", NW_HERTZ, 1000},
    {"MHz", NW_HERTZ, 1000000},
    {"GHz", NW_HERTZ, 1000000000},
    {"B/cy", NW_BYTES_PER_CYCLE, 1},
    {"%", NW_PERCENT, 1},
    {"fJ", NW_ENERGY, 1},
    {"pJ", NW_ENERGY, 1000},
    {"nJ", NW_ENERGY, 1000000},
    {"uJ", NW_ENERGY, 1000000000},
    {"uW", NW_POWER, 1},
    {"mW", NW_POWER, 1000},
    {"W", NW_POWER, 1000000},
    {"uA", NW_CURRENT, 1},
    {"mA", NW_CURRENT, 1000},
    {"A", NW_CURRENT, 1000000},
    {"mV", NW_VOLTAGE, 1},
    {"V", NW_VOLTAGE, 1000},
};

static const char *const expected_forms[] = {
    [NW_COUNT] = "an integer with no unit",
    [NW_BYTES] = "a size, such as 512B, 8KiB or 4MiB",
    [NW_CYCLES] = "cycles or a time, such as 15cy or 65ns",
    [NW_TIME] = "a time, such as 65ns or 2us",
    [NW_HERTZ] = "a frequency, such as 1.65GHz",
    [NW_BYTES_PER_CYCLE] = "a rate, such as 100B/cy",
    [NW_PERCENT] = "a percentage, such as 50%",
    [NW_ENERGY] = "an energy with its unit, such as 0.5pJ",
    [NW_POWER] = "a power with its unit, such as 20mW",
    [NW_CURRENT] = "a current with its unit, such as 65mA",
    [NW_VOLTAGE] = "a voltage with its unit, such as 1.2V",
};

/* digits / divisor, kept exact: 1.65GHz and 19.375ns must not pass through a double. */
struct decimal {
    nw_uint128 digits, divisor;
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Reads an exponent such as "e-3" and advances `*text`. Returns 0 if there is none. */
static long read_exponent(const char **text)
{
    const char *letter = *text;
    if ((*letter != 'e' && *letter != 'E') || !is_digit(letter[1 + (letter[1] == '-' || letter[1] == '+')]))
        return 0;
    return strtol(letter + 1, (char **)text, 10);
}

/* Returns the text after the number, or null if there is no number or it overflows. */
static const char *read_decimal(const char *text, struct decimal *number)
{
    text += strspn(text, " \t");
    if (!is_digit(text[text[0] == '.']))
        return nullptr;
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) {
        char *end;
        *number = (struct decimal){strtoull(text, &end, 16), 1};
        return number->digits == UINT64_MAX ? nullptr : end;
    }
    *number = (struct decimal){0, 1};
    long exponent = 0;
    for (bool in_fraction = false; number->digits <= UINT64_MAX; text++) {
        if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else if (is_digit(*text)) {
            number->digits = number->digits * 10 + (unsigned)(*text - '0');
            exponent -= in_fraction;
        } else {
            break;
        }
    }
    long explicit_exponent = read_exponent(&text);
    if (explicit_exponent < -99 || explicit_exponent > 99)
        return nullptr;
    exponent += explicit_exponent;
    nw_uint128 *scaled = exponent < 0 ? &number->divisor : &number->digits;
    for (long i = 0; i < labs(exponent) && *scaled && *scaled <= UINT64_MAX; i++)
        *scaled *= 10;
    return number->digits <= UINT64_MAX && number->divisor <= UINT64_MAX ? text : nullptr;
}

static const struct suffix *find_suffix(const char *text)
{
    constexpr int CASE_BIT = 'a' ^ 'A';
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (size_t i = 0; i < NW_LENGTH(suffixes); i++)
        if ((!length || (text[0] | CASE_BIT) == (suffixes[i].text[0] | CASE_BIT)) &&
            !strncasecmp(text, suffixes[i].text, length) && !suffixes[i].text[length])
            return &suffixes[i];
    return nullptr;
}

enum nw_unit nw_value_detect_unit(const char *text)
{
    struct decimal number;
    const char *rest = read_decimal(text, &number);
    const struct suffix *suffix = rest ? find_suffix(rest) : nullptr;
    return suffix ? suffix->unit : NW_COUNT;
}

/* A fast path: most of a netlist's values are short integers with no suffix. */
static bool read_plain_integer(const char *text, uint64_t *value)
{
    constexpr int MAX_DIGITS = 18;
    uint64_t number = 0;
    size_t length = 0;
    for (; length < MAX_DIGITS && is_digit(text[length]); length++)
        number = number * 10 + (unsigned)(text[length] - '0');
    if (!length || text[length])
        return false;
    *value = number;
    return true;
}

bool nw_value_is_ambiguous_size(const char *text)
{
    struct decimal number;
    const char *rest = read_decimal(text, &number);
    return rest && !fnmatch("*([[:blank:]])[kmgt]?(b)*([[:space:]])", rest, FNM_EXTMATCH | FNM_CASEFOLD);
}

bool nw_value_parse(const char *text, enum nw_unit unit, uint64_t hz, uint64_t *value, struct nw_error *error)
{
    if (unit != NW_TIME && unit < NW_ENERGY && read_plain_integer(text, value))
        return true;
    struct decimal number;
    const char *rest = read_decimal(text, &number);
    const struct suffix *suffix = rest ? find_suffix(rest) : nullptr;
    bool is_unitless = suffix && suffix->unit == NW_COUNT && (unit < NW_ENERGY || !number.digits);
    bool time_as_cycles = suffix && suffix->unit == NW_TIME && unit == NW_CYCLES;
    if (!suffix && unit == NW_BYTES && nw_value_is_ambiguous_size(text))
        return nw_fail(
            error, "'%s' is ambiguous between units of 1000 and 1024: use KiB, MiB or GiB, as in 8KiB, or bytes", text);
    if (!suffix || !(is_unitless || time_as_cycles || suffix->unit == unit))
        return nw_fail(error, "'%s' is not %s", text, expected_forms[unit]);

    nw_uint128 scaled = number.digits * (is_unitless && unit == NW_TIME ? 1000 : suffix->scale);
    nw_uint128 quotient = scaled / number.divisor;
    if (quotient > INT64_MAX)
        return nw_fail(error, "'%s' is too large", text);
    if (scaled % number.divisor)
        return nw_fail(error, "'%s' is not an integer%s%s", text, unit == NW_COUNT ? "" : " multiple of 1",
                       nw_unit_get_suffix(time_as_cycles ? NW_TIME : unit));
    *value = (uint64_t)(time_as_cycles ? (quotient * hz + NW_PS_PER_SECOND - 1) / NW_PS_PER_SECOND : quotient);
    return true;
}

const char *nw_unit_get_suffix(enum nw_unit unit)
{
    const struct suffix *suffix = suffixes;
    while (suffix->unit != unit)
        suffix++;
    return suffix->text;
}

struct nw_value_text nw_value_format(uint64_t value, enum nw_unit unit)
{
    struct suffix best = {nw_unit_get_suffix(unit), unit, 1};
    for (const struct suffix *suffix = suffixes; suffix < suffixes + NW_LENGTH(suffixes); suffix++) {
        uint64_t resolution = unit == NW_BYTES ? suffix->scale : nw_max(suffix->scale / 1000, 1);
        if (suffix->unit == unit && suffix->scale > best.scale && value >= suffix->scale && value % resolution == 0)
            best = *suffix;
    }
    struct nw_value_text formatted;
    unsigned thousandths = (unsigned)(value % best.scale * 1000 / best.scale);
    int decimals = 3;
    for (; decimals && thousandths % 10 == 0; decimals--)
        thousandths /= 10;
    snprintf(formatted.text, sizeof(formatted.text), "%" PRIu64 "%s%.*u%s", value / best.scale, decimals ? "." : "",
             decimals, thousandths, best.text);
    return formatted;
}

bool nw_switch_parse(const char *text, bool *value, struct nw_error *error)
{
    static const char *const spellings[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
    for (size_t i = 0; i < NW_LENGTH(spellings); i++) {
        if (!strcasecmp(text, spellings[i])) {
            *value = i % 2;
            return true;
        }
    }
    return nw_fail(error, "'%s' is neither true nor false", text);
}
