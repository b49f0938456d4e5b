/* Builds a SIMT kernel from warp instructions, for a front end's compiler. Unlike runtime.h, this is only C. */
#pragma once

#include "model/core/simt/kernel.h"
#include "testbench/runtime/runtime.h"

struct nw_simt_builder;

/* Argument i is the operand {FILE_SCALAR, SCALAR_FIRST_ARGUMENT + i}, or else pointer number i. */
struct nw_simt_parameter {
    enum dtype dtype;
    bool is_pointer;
};

/* Null after a failure. End the builder with either of the next two calls. */
struct nw_simt_builder *nw_simt_begin(struct nw_runtime *runtime, const struct nw_simt_parameter *parameters,
                                      size_t parameter_count);

/* A kernel from a compiler. Its accesses compute their addresses, and its arguments are a block of bytes. */
struct nw_simt_compiled_options {
    struct simt_environment environment;
    uint32_t max_threads, register_limit; /* values beyond the latter are spilled */
    uint32_t frame_bytes;                 /* of its own local arrays */
    uint32_t stack_limit;                 /* in bytes for each thread */
};
/* Unlike nw_simt_begin, this may be called while a program runs. */
struct nw_simt_builder *nw_simt_begin_compiled(struct nw_runtime *runtime, nw_site site,
                                               const struct nw_simt_compiled_options *options);
struct simt_operand nw_simt_add_scalar(struct nw_simt_builder *builder, struct simt_scalar_source source);
/* For an environment: the live buffer of `address`, with the nw_address of its start. False if there is none. */
bool nw_simt_find_buffer(struct nw_runtime *runtime, nw_address address, struct simt_pointer *buffer);
/* `request` has no arguments. */
enum nw_status nw_issue_compiled_fork(struct nw_core *core, nw_site site, const struct nw_fork *request,
                                      const void *parameters, uint32_t parameter_bytes);

/* The last step must be SIMT_END. The kernel lasts as long as the runtime. */
const struct nw_simt_kernel *nw_simt_end(struct nw_simt_builder *builder, nw_site site);
void nw_simt_cancel(struct nw_simt_builder *builder);

struct simt_operand nw_simt_add_value(struct nw_simt_builder *builder, struct simt_value value);
enum nw_status nw_simt_add_constant(struct nw_simt_builder *builder, enum dtype dtype, union element value,
                                    struct simt_operand *operand);
/* Gives the `pointer` of a step that accesses elements of `dtype` from `address` on. */
enum nw_status nw_simt_add_pointer(struct nw_simt_builder *builder, nw_site site, nw_address address, enum dtype dtype,
                                   uint32_t *pointer);
enum nw_status nw_simt_add_step(struct nw_simt_builder *builder, const struct simt_step *step);

const struct simt_kernel *nw_simt_get_code(const struct nw_simt_kernel *kernel);
/* Null if `index` is past the last. */
const struct nw_simt_parameter *nw_simt_get_parameter(const struct nw_simt_kernel *kernel, size_t index);
