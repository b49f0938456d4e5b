/* How an acl call fails: by its status, as on the chip, which the program may test. */
#pragma once

#include "testbench/frontends/ascendc/include/acl/acl.h"
#include "testbench/frontends/ascendc/state.h"

static inline aclError fail_acl_call(aclError error, const char *message)
{
    if (current_program) {
        current_program->last_error = error;
        current_program->last_error_message = message;
    }
    return error;
}

/* A program seldom tests these statuses, so a call that would fail on the chip is also a finding. */
static inline aclError reject_call(const char *message)
{
    nw_report_failed_check(require_runtime(require_program()), current_program->host_site, message);
    return fail_acl_call(ACL_ERROR_INVALID_PARAM, message);
}
