-- One chip of a Cambricon MLU370-X8: 4 clusters, as in the published matmul timings.
require("lib.mlu").build {
  cards = 1,
  clusters = published(4, "Cambricon mlu-ops, its design documents"),
  submit_latency = fitted("28us", "one tile of a matmul on an MLU370-X8, in 50 us"),
}
