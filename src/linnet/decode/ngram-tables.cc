#include "linnet/decode/ngram-tables.h"

#include <algorithm>

#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"

namespace linnet {

int NgramTables::Find(std::span<const int> ngram) const {
  int index = ngram[0];
  for (int order = 1; order < std::ssize(ngram) && index != kAbsent; ++order)
    index = FindChild(order, index, ngram[order]);
  return index;
}

int NgramTables::FindChild(int order, int parent, int word) const {
  if (order == Order()) return kAbsent;
  const SharedArray<int>& first_children = levels[order - 1].first_children;
  const int* const all = levels[order].words.data();
  const int* const end = all + first_children[parent + 1];
  const int* const found = std::lower_bound(all + first_children[parent], end, word);
  return found != end && *found == word ? static_cast<int>(found - all) : kAbsent;
}

void NgramTables::AddOtherForms() {
  for (int id = 0; id < words.Size(); ++id) {
    const std::string_view word = words[id];
    const auto add = [&](std::string_view form) {
      if (form == word || other_forms.Contains(form)) return;
      other_forms.Add(form);
      other_form_ids.push_back(id);
    };
    if (IsPlainWord(word)) {
      add(ToLower(word));
    } else {
      const std::string normal = NormalizeText(word);
      add(normal);
      add(LowerCase(normal));
    }
  }
}

}  // namespace linnet
