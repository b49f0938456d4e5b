#include "testbench/session/checksum.h"

#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

int64_t compute_file_checksum(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : nullptr;
    if (!file)
        return -1;
    uLong checksum = 0;
    for (Bytef block[1 << 14]; !feof(file) && !ferror(file);)
        checksum = crc32_z(checksum, block, fread(block, 1, sizeof(block), file));
    fclose(file);
    return (int64_t)checksum;
}
