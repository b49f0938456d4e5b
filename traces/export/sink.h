/* An output file as a stream, whether it is plain, compressed or converted. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "model/base/output_file.h"

enum sink_encoding {
    SINK_PLAIN,
    SINK_GZIP,
    SINK_FST, /* the stream is a VCD, which GTKWave's vcd2fst converts */
};

struct sink {
    struct nw_output output;
    struct gzFile_s *gzip;
    FILE *stream;
    pid_t converter;  /* 0 for none */
    int error_number; /* an errno value */
};

/* `sink` starts zeroed, and must be closed even if this fails. */
[[nodiscard]] bool sink_open(struct sink *sink, const char *path, enum sink_encoding encoding, struct nw_error *error);
/* Completes the temporary file; the caller then commits or discards `sink->output`. */
[[nodiscard]] bool sink_close(struct sink *sink, struct nw_error *error);
