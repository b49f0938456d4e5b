/* The mean and spread of a sample, and Student's t distribution. */
#pragma once

#include <stddef.h>

/* Zero-initialize it. */
struct sample {
    size_t count;
    double mean, squared_deviations;
};

void sample_add(struct sample *sample, double value);
/* With Bessel's correction; 0 for fewer than two values. */
double sample_compute_stddev(const struct sample *sample);

/* The value that |T| stays below with probability `confidence`. `degrees_of_freedom` is at least 1. */
double compute_critical_t(size_t degrees_of_freedom, double confidence);
