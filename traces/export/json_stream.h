/* Writes JSON text directly. Building and dumping Jansson values would take most of an export's time.
 * Each `prefix` is written unescaped, and usually holds a separator and a key. */
#pragma once

#include <string.h>

#include "traces/export/print.h"

struct json_stream {
    FILE *file;
    size_t length;
    char buffer[1 << 16];
};

void json_flush(struct json_stream *stream);
/* Writes the contents of a string, without quotes. Text that is not UTF-8 is sanitized. */
void json_put_escaped(struct json_stream *stream, const char *text);

/* Returns the address for up to `length` characters, which must not exceed the buffer's size. */
static inline char *json_reserve(struct json_stream *stream, size_t length)
{
    if (stream->length + length > sizeof(stream->buffer))
        json_flush(stream);
    return stream->buffer + stream->length;
}

/* For short literals. */
[[gnu::always_inline]] static inline void json_put(struct json_stream *stream, const char *text)
{
    size_t length = strlen(text);
    memcpy(json_reserve(stream, length), text, length);
    stream->length += length;
}

[[gnu::always_inline]] static inline void json_put_digits(struct json_stream *stream, uint64_t number, unsigned base,
                                                          unsigned min_digits)
{
    char *end = format_digits(json_reserve(stream, MAX_DIGITS), number, base, min_digits);
    stream->length = (size_t)(end - stream->buffer);
}

[[gnu::always_inline]] static inline void json_put_integer(struct json_stream *stream, const char *prefix,
                                                           uint64_t number)
{
    json_put(stream, prefix);
    json_put_digits(stream, number, 10, 1);
}

/* 1500 is 1.500. */
[[gnu::always_inline]] static inline void json_put_thousandths(struct json_stream *stream, const char *prefix,
                                                               uint64_t number)
{
    json_put_integer(stream, prefix, number / 1000);
    json_put(stream, ".");
    json_put_digits(stream, number % 1000, 10, 3);
}

[[gnu::always_inline]] static inline void json_put_string(struct json_stream *stream, const char *prefix,
                                                          const char *text)
{
    json_put(stream, prefix);
    json_put(stream, "\"");
    json_put_escaped(stream, text);
    json_put(stream, "\"");
}
