/* The table of operations by instruction set. Validation, timing, `npuwave describe` and the manual all read it. */
#pragma once

#include <stdio.h>

#include "model/protocol/isa.h"
#include "model/protocol/register_isa.h"

extern const char *const instruction_set_names[], *const register_op_names[], *const register_op_signatures[];

/* A bit for each enum instruction_set. */
enum {
    ON_950 = 1 << ISA_ASCEND950,
    ON_910B = 1 << ISA_ASCEND910B,
    ON_MLU = 1 << ISA_MLU,
    ON_ASCEND = ON_950 | ON_910B
};

/* A bit for each enum dtype. */
typedef uint32_t dtype_set;
#define DTYPE_BIT(name) (1U << DTYPE_##name)

enum vector_unit {
    UNIT_MOVE,
    UNIT_ARITHMETIC,
    UNIT_FMA,
    UNIT_DIVIDE,
    UNIT_SPECIAL,
    UNIT_CAST,
    UNIT_REDUCE,
    UNIT_PERMUTE, /* the position of a result depends on more than the position of its source */
};

/* What a register-level instruction occupies while it issues. */
enum register_port { PORT_ARITHMETIC, PORT_LOAD, PORT_STORE, PORT_NONE };

constexpr uint8_t REGISTER_LOAD_LATENCY = 9;
constexpr uint8_t REGISTER_STORE_LATENCY = 9;

enum rate_origin : uint8_t { RATE_ASSUMED, RATE_PUBLISHED, RATE_FITTED };

/* One instruction processes `amount` in `cycles`. All zero if the table gives no rate. */
struct operation_rate {
    uint16_t amount, cycles;
    bool counts_bytes; /* `amount` is in bytes of the wider type, not in elements */
    enum rate_origin origin;
    bool is_emulated; /* by a sequence of instructions, so a parameter that replaces `amount` keeps `cycles` */
};

/* Combinations of types that an operation takes. A list ends with {}, and the first form that matches applies. */
struct operation_form {
    uint8_t instruction_sets;
    dtype_set sources;
    dtype_set results; /* 0 if the result has the source's type */
    struct operation_rate rate;
    uint8_t roundings;     /* a bit for each enum rounding that it takes besides the default */
    bool only_equality;    /* of a comparison */
    const char *use;       /* null, or the variant to which the form applies, such as "atomic" */
    const char *parameter; /* null, or the netlist's "class.parameter" that has its rate */
    bool issues_alone;     /* even if the operation's other forms do not */

    /* Of a register-level operation. */
    uint8_t alignment; /* of its address, in bytes or with `aligns_elements` in elements */
    bool aligns_elements;
    uint32_t max_count; /* 0 if it has no count with a limit */
};

/* The range of an instruction's field. A list ends with {}. */
struct operation_field {
    const char *name;
    uint8_t instruction_sets;
    int64_t min, max;
    const char *unit; /* may be null */
};

struct operation {
    const char
        *signature; /* of a memory-based vector operation: an enum vector_role for each operand, from the result on */
    const char *help, *vendor_name;
    const struct operation_form *forms; /* see operation_get_forms */
    const struct operation_field *fields;
    enum vector_unit unit;
    uint8_t latency;         /* in cycles, on the 950's register-level unit */
    bool issues_alone;       /* there, no other instruction issues in its cycle */
    bool flushes_subnormals; /* there, by default */
    uint16_t alignments[4];  /* in bytes, of the result and each source; 0 for the default of its role */
    const char *parameters;  /* null, or the netlist's parameters that have its rates, separated by ", " */

    /* Of a register-level operation. */
    enum opcode kernel; /* 0, or the row that gives its arithmetic and unit, and by default its forms and latency */
    enum register_port port;
    bool reads_result;
    uint8_t max_mode;
    const char *const *modes; /* null, or the name of each; a form's `use` may be one of them */
};

/* A row for each opcode, and then one for each register-level operation. */
constexpr unsigned OPERATION_COUNT = OP_COUNT + REGISTER_OP_COUNT;
extern const struct operation operation_table[OPERATION_COUNT];

static inline const struct operation *operation_get(enum opcode op)
{
    return &operation_table[op];
}

static inline const struct operation *operation_get_register(enum register_op op)
{
    return &operation_table[OP_COUNT + op];
}

/* Returns null if the operation is not in the table. */
static inline const struct operation_form *operation_get_forms(const struct operation *operation)
{
    return operation->forms || !operation->kernel ? operation->forms : operation_get(operation->kernel)->forms;
}

static inline uint8_t operation_get_latency(const struct operation *operation)
{
    return operation->latency || !operation->kernel ? operation->latency : operation_get(operation->kernel)->latency;
}

/* The unit that `form` occupies. An emulated integer division is a sequence of arithmetic. */
static inline enum vector_unit operation_get_unit(const struct operation *operation, const struct operation_form *form)
{
    enum vector_unit unit = operation->kernel ? operation_get(operation->kernel)->unit : operation->unit;
    return unit == UNIT_DIVIDE && form->rate.is_emulated && form->rate.counts_bytes ? UNIT_ARITHMETIC : unit;
}

/* Returns the first form that gives one of `results` from `source`, or null. `use` may be null. */
const struct operation_form *operation_match_form(enum instruction_set set, const struct operation *operation,
                                                  const char *use, enum dtype source, dtype_set results);
/* Returns null if `set` has no such form. `use` may be null. */
const struct operation_form *operation_find_form(enum instruction_set set, enum opcode op, const char *use,
                                                 enum dtype source, enum dtype result);
/* Returns null if the field `name` has no limit in `set`. */
const struct operation_field *operation_find_field(enum instruction_set set, enum opcode op, const char *name);

/* Prints the names of `types`, separated by commas. */
void operation_print_dtypes(dtype_set types, FILE *stream);

/* The cycles that `elements` occupy the unit. The wider type has `element_bytes`. */
static inline uint32_t operation_compute_cycles(struct operation_rate rate, uint32_t elements, unsigned element_bytes)
{
    return ((rate.counts_bytes ? elements * element_bytes : elements) + rate.amount - 1) / rate.amount * rate.cycles;
}
