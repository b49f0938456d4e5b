/* Integers as bytes: little-endian fixed widths, and LEB128 varints. */
#pragma once

#include <stdint.h>

constexpr int MAX_VARINT_BYTES = 10;

/* Each put_ function returns the end of its output. */
static inline uint8_t *put_fixed(uint8_t *cursor, uint64_t value, unsigned bytes)
{
    for (; bytes--; value >>= 8)
        *cursor++ = (uint8_t)value;
    return cursor;
}

static inline uint8_t *put_varint(uint8_t *cursor, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        *cursor++ = (uint8_t)(value | 0x80);
    *cursor = (uint8_t)value;
    return cursor + 1;
}

/* Zigzag-encodes `delta`, a difference modulo 2^64, so that small magnitudes are short. */
static inline uint8_t *put_delta(uint8_t *cursor, uint64_t delta)
{
    return put_varint(cursor, delta << 1 ^ -(delta >> 63));
}

/* Reading past `end` gives zeros and sets `overrun`, so that callers check once. */
struct byte_source {
    const uint8_t *cursor, *end;
    bool overrun;
};

static inline uint8_t get_byte(struct byte_source *source)
{
    if (source->cursor < source->end)
        return *source->cursor++;
    source->overrun = true;
    return 0;
}

static inline uint64_t get_fixed(struct byte_source *source, unsigned bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++)
        value |= (uint64_t)get_byte(source) << 8 * i;
    return value;
}

static inline uint64_t get_varint(struct byte_source *source)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = get_byte(source);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    source->overrun = true;
    return 0;
}

static inline uint64_t get_delta(struct byte_source *source)
{
    uint64_t code = get_varint(source);
    return code >> 1 ^ -(code & 1);
}
