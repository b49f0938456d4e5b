/* The write policies of the private caches and the SIMT cache. */
#pragma once

enum cache_policy { WRITE_BACK, WRITE_THROUGH };
extern const char *const cache_policy_names[];
