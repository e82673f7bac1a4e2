// What the fuzz targets share. An Error is a refusal. Any other exception is a finding, as are a
// sanitiser's report, a slow input and a large allocation.
#pragma once

#include <string>

#include "linnet/io/tables/table-reader.h"
#include "linnet/model/model.h"

namespace linnet::fuzz {

/// Each target defines this.
void Try(const std::string& bytes);

/// The path of a file that holds these bytes, until the next call.
std::string FileOf(std::string_view bytes);

/// As a prototype rightly may. Sizes past the limit do not count, so they are still tried.
bool AsksForLargeNetwork(const std::string& text);

/// Goes on after a refusal.
void Attempt(FunctionRef<void()> work);

/// A finding unless the condition holds.
void Expect(bool condition, std::string_view what);

/// Whatever was accepted must be usable: described, written and read back, and, if it is small,
/// run forward and backward.
void Exercise(Model& model);

template <typename... Values>
void ReadTableAs(const std::string& rspecifier) {
  (Attempt([&] {
     for (TableReader<Values> table(rspecifier); table.Next();) {
     }
   }),
   ...);
}

}  // namespace linnet::fuzz
