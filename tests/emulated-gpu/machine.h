// The emulated machine's cards, which a test sets through the environment:
//
//   LINNET_EMULATED_CARDS   each card's free gigabytes, with ! after those that are held by another
//                           process, as in "2 8! 5". Each card that is opened is then reported.
//   LINNET_EMULATED_FAULT   "products" makes them 1% too large, "kernels" leaves the card with no
//                           code to run, and "nvml" leaves the machine without that library
#pragma once

#include <string_view>

namespace linnet::emulated {

bool HasFault(std::string_view name);
/// Whether the calling thread has a card's context.
bool CardIsCurrent();

}  // namespace linnet::emulated
