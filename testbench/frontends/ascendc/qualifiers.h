#pragma once

#include "model/base/error.h"

/* In Ascend C a kernel may also be declared __aicore__, and a constant of the host may call a constexpr function that
 * is. clang's CUDA mode rejects both, and infers the right side without the qualifier. So this replaces it by spaces
 * wherever __global__, or constexpr without __host__, is beside it on a line of the file `path`. It also turns
 * `__ubuf__` on a variable with static storage into CUDA's attribute `shared`, and a lone CR into LF. */
bool remove_redundant_qualifiers(const char *path, struct nw_error *error);
