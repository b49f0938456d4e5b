-- A server of Cambricon MLU370-X8 cards, each of two chips, joined by PCIe and MLU-Link.
require("lib.mlu").build {
  cards = param("cards", 2, "cards on the host's PCIe", { min = 1, max = 16 }),
  chips = param("chips", published(2, "launch coverage of the MLU370-X8"), "chips on a card", { min = 1, max = 16 }),
  bridged = param("bridged", true, "MLU-Link also joins different cards; without it they meet through PCIe"),
  clusters = published(4, "Cambricon mlu-ops, its design documents"),
}
