/* Helpers shared by the libFuzzer targets. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static inline void require_true(bool condition)
{
    if (!condition)
        abort();
}

/* A file in memory, for the parsers that take a path. */
struct memory_file {
    FILE *file;
    char path[32];
};

static inline struct memory_file open_memory_file(void)
{
    struct memory_file file = {.file = fdopen(memfd_create("input", 0), "w")};
    require_true(file.file != nullptr);
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", fileno(file.file));
    return file;
}
