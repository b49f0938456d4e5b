#pragma once

#include <stdint.h>

/* The CRC-32 of the file at `path`, to detect changes. Returns -1 unless it is a readable regular file. */
int64_t compute_file_checksum(const char *path);
