/* The exit status of npuwave-lower. */
#pragma once

enum lowering_status {
    LOWERING_DONE,
    LOWERING_FAILED,
    LOWERING_NEEDS_CUBE, /* done, and some kernel must also be compiled for the cube core */
};
