// The emulated machine's cards, which a test sets through the environment:
//
//   LINNET_EMULATED_CARDS   each card's free gigabytes, with ! after those that are held by another
//                           process, as in "2 8! 5". Each card that is opened is then reported.
//   LINNET_EMULATED_MODEL   whose limits they have: t4, a100, rtx4090 or, by default, h100
//   LINNET_EMULATED_FAULT   one of these:
//     nvml           the machine lacks that library
//     kernels        the card has no code to run
//     idle           it accepts all work and does none, and downloads give zeros
//     products       they are 1% too large
//     narrow         those in 16 bits are twice too large
//     wide           those with over 200 outputs, which only a user's network has, are doubled
//     no-narrow      cuBLAS has no kernel for those in 16 bits
//     no-products    it has none for any product
//     late-products  they are doubled from the first with six rows on, which no trial has
//     capture        no graph can be made
//     graphs         a graph leaves out its first half
//     lost-packets   a cluster's packets never arrive
//     cooperative    no launch of blocks that run together is accepted
//     crowded        only one team of such blocks is accepted at a time
//     small          it says that it has 128 kB, so that 16-bit copies must take turns in memory
//     boasts         it is described as an H100, as if the module did not read its limits
//     no-waits       a stream does not wait for another, as if the module had forgotten to ask
//
// Its cuBLAS always has two of the real one's known faults: algorithm 66 with an uneven split, and
// a bias for a single row or column.
#pragma once

#include <cstdint>
#include <string_view>

namespace linnet::emulated {

struct CardModel {
  std::string_view name;
  int major, minor;
  int multiprocessors;
  int shared_bytes;

  bool HasClusters() const { return major >= 9; }
  /// With bf16, tf32 and the copies that the time loop needs.
  bool IsAmpereOrLater() const { return major >= 8; }
};

const CardModel& TheModel();
/// As the card describes itself.
const CardModel& ClaimedModel();
/// Of the calling thread's card, before Linnet has allocated any.
int64_t FreeBytes();

bool HasFault(std::string_view name);
/// Whether the calling thread has a card's context.
bool CardIsCurrent();

}  // namespace linnet::emulated
