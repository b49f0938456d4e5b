/* The directory of compiled programs and precompiled headers. */
#pragma once

/* Returns $XDG_CACHE_HOME/npuwave or ~/.cache/npuwave, which may not exist yet. The caller frees it. */
char *get_cache_directory(void);

/* Deletes the entries that are unused for 14 days, and the least recently used ones beyond 1 GiB. */
void evict_cache_entries(const char *directory);
