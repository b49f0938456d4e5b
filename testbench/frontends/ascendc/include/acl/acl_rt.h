/* The vendor declares the runtime calls under this name too. */
#pragma once

#include "acl/acl.h"
