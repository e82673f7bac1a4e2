// The emulated machine's cards, which a test sets through the environment:
//
//   LINNET_EMULATED_CARDS   each card's free gigabytes, with ! after those that are held by another
//                           process, as in "2 8! 5". Each card that is opened is then reported.
//   LINNET_EMULATED_FAULT   one of these:
//     nvml           the machine lacks that library
//     kernels        the card has no code to run
//     idle           it accepts kernels and products, and runs none
//     products       they are 1% too large
//     narrow         those in 16 bits are twice too large
//     wide           those with over 200 outputs, which only a user's network has, are doubled
//     no-narrow      cuBLAS has no kernel for those in 16 bits
//     capture        no graph can be made
//     graphs         a graph leaves out its first half
//     lost-packets   a cluster's packets never arrive
//     cooperative    no launch of blocks that run together is accepted
//
// Its cuBLAS always has two of the real one's known faults: algorithm 66 with an uneven split, and
// a bias for a single row or column.
#pragma once

#include <string_view>

namespace linnet::emulated {

bool HasFault(std::string_view name);
/// Whether the calling thread has a card's context.
bool CardIsCurrent();

}  // namespace linnet::emulated
