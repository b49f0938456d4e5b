#include "testbench/sweep/statistics.h"

#include <float.h>
#include <math.h>

/* Welford's algorithm, which gives exactly 0 for equal values. */
void sample_add(struct sample *sample, double value)
{
    double deviation = value - sample->mean;
    sample->mean += deviation / (double)++sample->count;
    sample->squared_deviations += deviation * (value - sample->mean);
}

double sample_compute_stddev(const struct sample *sample)
{
    return sample->count > 1 ? sqrt(sample->squared_deviations / (double)(sample->count - 1)) : 0;
}

/* P(|T| < t), where `angle` is atan(t / sqrt(degrees_of_freedom)). The series is finite for whole degrees of freedom.
 */
static double compute_t_probability(size_t degrees_of_freedom, double angle)
{
    bool is_odd = degrees_of_freedom % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees_of_freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double compute_critical_t(size_t degrees_of_freedom, double confidence)
{
    double low = 0, high = M_PI_2;
    for (int i = 0; i < DBL_MANT_DIG; i++) {
        double middle = (low + high) / 2;
        if (compute_t_probability(degrees_of_freedom, middle) < confidence)
            low = middle;
        else
            high = middle;
    }
    return tan(low) * sqrt((double)degrees_of_freedom);
}
