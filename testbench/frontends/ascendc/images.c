#include "testbench/frontends/ascendc/images.h"

#include <link.h>
#include <string.h>

struct image_search {
    struct ascendc_program *program;
    uintptr_t address;
};

static int match_image(struct dl_phdr_info *object, size_t, void *context)
{
    const struct image_search *search = context;
    struct host_range image = {(char *)object->dlpi_addr, 0}; // NOLINT(performance-no-int-to-ptr)
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        image.bytes = nw_max(image.bytes, object->dlpi_phdr[i].p_vaddr + object->dlpi_phdr[i].p_memsz);
    bool is_match = search->address - object->dlpi_addr < image.bytes;
    if (is_match)
        nw_push(&search->program->images, image);
    return is_match;
}

void add_image(struct ascendc_program *program, const void *address)
{
    if (!is_in_image(program, (uintptr_t)address, 1))
        dl_iterate_phdr(match_image, &(struct image_search){program, (uintptr_t)address});
}

bool is_in_image(const struct ascendc_program *program, uintptr_t address, uint64_t bytes)
{
    NW_EACH (image, &program->images) {
        uint64_t offset = address - (uintptr_t)image->start;
        if (offset < image->bytes && bytes <= image->bytes - offset)
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the range keeps `start` for writing
void add_variables(struct ascendc_program *program, char *start, const char *end)
{
    NW_EACH (range, &program->variable_ranges)
        if (range->start == start)
            return;
    if (start == end)
        return;
    nw_push(&program->variable_ranges, (struct host_range){start, (size_t)(end - start)});
    program->variable_bytes += (size_t)(end - start);
    program->initial_variables = nw_arena_alloc(&program->arena, program->variable_bytes, 1);
    save_variables(program, program->initial_variables);
}

void save_variables(const struct ascendc_program *program, char *copy)
{
    NW_EACH (range, &program->variable_ranges)
        copy = mempcpy(copy, range->start, range->bytes);
}

void restore_variables(const struct ascendc_program *program, const char *copy)
{
    NW_EACH (range, &program->variable_ranges) {
        memcpy(range->start, copy, range->bytes);
        copy += range->bytes;
    }
}
