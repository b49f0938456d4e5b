-- Cambricon MLU370-X4: 8 clusters of 4 MLU Cores, and 24 GiB of LPDDR5 with a peak of 307.2 GB/s.
require("lib.mlu").build { cards = 1 }
