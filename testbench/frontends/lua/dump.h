#pragma once

#include "testbench/frontends/lua/instructions.h"

enum nw_status issue_dump(const struct call *call);
