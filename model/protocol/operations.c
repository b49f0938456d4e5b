#include "model/protocol/operations.h"

#include <string.h>

const char *const instruction_set_names[] = {"ascend950", "ascend910b", "mlu", nullptr};

#define NAME(constant, name, signature) #name,
#define SIGNATURE(constant, name, signature) signature,
const char *const register_op_names[] = {EACH_REGISTER_OP(NAME) nullptr};
const char *const register_op_signatures[] = {EACH_REGISTER_OP(SIGNATURE) nullptr};

const struct operation_form *operation_match_form(enum instruction_set set, const struct operation *operation,
                                                  const char *use, enum dtype source, dtype_set results)
{
    for (const struct operation_form *form = operation_get_forms(operation); form && form->instruction_sets; form++)
        if (form->instruction_sets >> set & 1 && form->sources >> source & 1 &&
            (form->results ? form->results : 1U << source) & results &&
            (use && form->use ? !strcmp(use, form->use) : use == form->use))
            return form;
    return nullptr;
}

const struct operation_form *operation_find_form(enum instruction_set set, enum opcode op, const char *use,
                                                 enum dtype source, enum dtype result)
{
    return operation_match_form(set, operation_get(op), use, source, 1U << result);
}

const struct operation_field *operation_find_field(enum instruction_set set, enum opcode op, const char *name)
{
    for (const struct operation_field *field = operation_get(op)->fields; field && field->name; field++)
        if (field->instruction_sets >> set & 1 && !strcmp(field->name, name))
            return field;
    return nullptr;
}

void operation_print_dtypes(dtype_set types, FILE *stream)
{
    for (enum dtype type = 0; type < DTYPE_COUNT; type++)
        if (types >> type & 1)
            fprintf(stream, "%s%s", dtype_names[type], types >> type >> 1 ? ", " : "");
}
