/* Prints class descriptors as text or Markdown. */
#pragma once

#include <stdio.h>

#include "model/engine/class.h"

void class_print(const struct nw_class *class, FILE *stream);
/* Prints a Markdown page. `classes` is null-terminated. */
void classes_print_reference(const struct nw_class *const *classes, FILE *stream);
/* Prints one line for each class, sorted by name. */
void classes_print_list(const struct nw_class *const *classes, FILE *stream);
