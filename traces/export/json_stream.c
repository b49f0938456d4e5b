#include "traces/export/json_stream.h"

#include <stdlib.h>

#include "model/base/json.h"

void json_flush(struct json_stream *stream)
{
    fwrite(stream->buffer, 1, stream->length, stream->file);
    stream->length = 0;
}

static bool is_plain_character(char character)
{
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

void json_put_escaped(struct json_stream *stream, const char *text)
{
    constexpr size_t MAX_PLAIN_LENGTH = 1024;
    char *plain = json_reserve(stream, MAX_PLAIN_LENGTH);
    size_t length = 0;
    for (; length < MAX_PLAIN_LENGTH && is_plain_character(text[length]); length++)
        plain[length] = text[length];
    if (!text[length]) {
        stream->length += length;
        return;
    }
    json_t *string = json_create_sanitized_string(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    json_flush(stream);
    fwrite(quoted + 1, 1, strlen(quoted) - 2, stream->file);
    free(quoted);
    json_decref(string);
}
