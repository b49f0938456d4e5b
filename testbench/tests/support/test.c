#include "testbench/tests/support/test.h"

#include <CUnit/Basic.h>
#include <inttypes.h>
#include <stdio.h>

static void record_assertion(bool passed, const char *message, const char *file, unsigned line)
{
    CU_assertImplementation(passed, line, message, file, "", CU_FALSE);
}

void expect_equal(uint64_t actual, uint64_t expected, const char *expression, const char *file, unsigned line)
{
    char message[256] = "";
    if (actual != expected)
        snprintf(message, sizeof(message), "%s is %" PRIu64 ", expected %" PRIu64, expression, actual, expected);
    record_assertion(actual == expected, message, file, line);
}

void expect_between(double actual, double low, double high, const char *expression, const char *file, unsigned line)
{
    char message[256];
    snprintf(message, sizeof(message), "%s is %g, expected %g to %g", expression, actual, low, high);
    record_assertion(actual >= low && actual <= high, message, file, line);
}

void expect_contains(const char *actual, const char *substring, const char *file, unsigned line)
{
    char message[2048];
    snprintf(message, sizeof(message), "'%s' does not contain '%s'", actual, substring);
    record_assertion(strstr(actual, substring) != nullptr, message, file, line);
}

int main(int argc, char **argv)
{
    CU_initialize_registry();
    CU_pSuite suite = CU_add_suite(basename(argv[0]), nullptr, nullptr);
    for (const CU_TestInfo *test = tests; test->pName; test++)
        if (argc < 2 || !strcmp(argv[1], test->pName))
            CU_add_test(suite, test->pName, test->pTestFunc);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_asserts() && !CU_get_number_of_failures();
    CU_cleanup_registry();
    return !passed;
}
