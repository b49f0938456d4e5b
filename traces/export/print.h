/* Fast number formatting. With fprintf, it would take most of an export's time. */
#pragma once

#include <stdint.h>
#include <stdio.h>

constexpr int MAX_DIGITS = 64;

/* Writes at most MAX_DIGITS characters at `text`, and returns their end. */
static inline char *format_digits(char *text, uint64_t number, unsigned base, unsigned min_digits)
{
    char digits[MAX_DIGITS];
    unsigned count = 0;
    for (; number || count < min_digits; number /= base)
        digits[count++] = "0123456789abcdef"[number % base];
    while (count)
        *text++ = digits[--count];
    return text;
}

static inline void print_digits(FILE *out, uint64_t number, unsigned base, unsigned min_digits)
{
    char digits[MAX_DIGITS];
    for (const char *digit = digits, *end = format_digits(digits, number, base, min_digits); digit < end; digit++)
        putc_unlocked(*digit, out);
}

static inline void print_decimal(FILE *out, uint64_t number)
{
    print_digits(out, number, 10, 1);
}

static inline void print_hex(FILE *out, uint64_t number)
{
    putc_unlocked('0', out);
    putc_unlocked('x', out);
    print_digits(out, number, 16, 1);
}

/* 1500 is "1.500". */
static inline void print_thousandths(FILE *out, uint64_t number)
{
    print_decimal(out, number / 1000);
    putc_unlocked('.', out);
    print_digits(out, number % 1000, 10, 3);
}
