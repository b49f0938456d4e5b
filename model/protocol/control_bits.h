/* The fields of the special register CTRL, by their lowest bit. All are 0 when a program starts. */
#pragma once

constexpr int CTRL_LOAD_HINT = 16;
constexpr int CTRL_STORE_HINT = 20;
constexpr int CTRL_KEEPS_INFINITY = 48;
constexpr int CTRL_KEEPS_FP8_NAN = 50;
constexpr int CTRL_SATURATES_INTEGERS = 53;
constexpr int CTRL_TRUNCATES_CASTS = 59;
