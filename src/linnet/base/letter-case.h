// Unicode's full rules of case, without those of single languages. They come from a table of our
// own, because utf8proc has only the rules of one letter for one, and the runtime lacks it.
#pragma once

#include <string>
#include <string_view>

namespace linnet {

/// A sigma that ends a word becomes ς.
std::string LowerCase(std::string_view text);
/// A letter may become several, as ß becomes SS.
std::string UpperCase(std::string_view text);
/// A form for comparing: texts that differ only in case have the same, however they are cut up.
std::string FoldCase(std::string_view text);

}  // namespace linnet
