/* Each test file lists its cases with TESTS(...), and is its own program. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdint.h>

extern CU_TestInfo tests[];

#define TEST(function) {#function, function}
#define TESTS(...) CU_TestInfo tests[] = {__VA_ARGS__, CU_TEST_INFO_NULL}

/* Unlike CUnit's assertions, these print the values. */
#define EXPECT_EQUAL(actual, expected) \
    expect_equal((uint64_t)(actual), (uint64_t)(expected), #actual, __FILE__, __LINE__)
#define EXPECT_BETWEEN(actual, low, high) expect_between((double)(actual), low, high, #actual, __FILE__, __LINE__)
#define EXPECT_NEAR(actual, expected, tolerance) \
    EXPECT_BETWEEN(actual, (expected) * (1 - (tolerance)), (expected) * (1 + (tolerance)))
#define EXPECT_CONTAINS(actual, substring) expect_contains(actual, substring, __FILE__, __LINE__)

void expect_equal(uint64_t actual, uint64_t expected, const char *expression, const char *file, unsigned line);
void expect_between(double actual, double low, double high, const char *expression, const char *file, unsigned line);
void expect_contains(const char *actual, const char *substring, const char *file, unsigned line);
