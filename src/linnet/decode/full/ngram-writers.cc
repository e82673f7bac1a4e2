#include "linnet/decode/full/ngram-writers.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "linnet/base/error.h"
#include "linnet/decode/compact-lm.h"

namespace linnet {
namespace {

/// Goes through the n-grams of one order, and keeps the words of the current one's context.
class ContextWalker {
 public:
  ContextWalker(const NgramTables& tables, int order)
      : tables_(tables), ancestors_(order - 1, -1) {}

  /// With a space after each. The n-grams must be asked for in their order.
  const std::string& ContextOf(int ngram) {
    bool has_moved = false;
    for (int level = static_cast<int>(ancestors_.size()) - 1; level >= 0; --level) {
      int& ancestor = ancestors_[level];
      for (; tables_.levels[level].first_children[ancestor + 1] <= ngram; ++ancestor)
        has_moved = true;
      ngram = ancestor;
    }
    if (!has_moved) return context_;
    context_.clear();
    for (int level = 0; level < std::ssize(ancestors_); ++level) {
      context_ += LastWord(level, ancestors_[level]);
      context_ += ' ';
    }
    return context_;
  }

  std::string_view LastWord(int level, int ngram) const {
    const int id = level == 0 ? ngram : tables_.levels[level].words[ngram];
    // Reading a compact file does not check these, because no search uses them as indices.
    Require(id >= 0 && id < tables_.words.Size(),
            "the language model is damaged: found word {}, expected one of {}", id,
            tables_.words.Size());
    return tables_.words[id];
  }

 private:
  const NgramTables& tables_;
  std::vector<int> ancestors_;  // In each lower level.
  std::string context_;
};

void WriteArpaSection(const NgramTables& tables, int order, Output& output) {
  constexpr size_t kChunkSize = size_t{1} << 20;
  const NgramLevel& level = tables.levels[order - 1];
  ContextWalker walker(tables, order);
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), "\n\\{}-grams:\n", order);
  for (int ngram = 0; ngram < level.Size(); ++ngram) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}\t"), level.log_probs[ngram]);
    text.append(walker.ContextOf(ngram));
    text.append(walker.LastWord(order - 1, ngram));
    if (!level.back_offs.empty() && level.back_offs[ngram] != 0)
      fmt::format_to(fmt::appender(text), FMT_COMPILE("\t{}"), level.back_offs[ngram]);
    text.push_back('\n');
    if (text.size() >= kChunkSize) {
      output.Write({text.data(), text.size()});
      text.clear();
    }
  }
  output.Write({text.data(), text.size()});
}

std::string_view BytesOf(const auto* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(*values)};
}

/// Calls `take` with each piece of a compact file's body.
void ForEachPieceOfBody(const NgramTables& tables, const auto& take) {
  const auto number = [&](uint32_t value) { take(BytesOf(&value, 1)); };
  const auto array = [&](const auto& values) {
    constexpr size_t kAlignment = CompactLmHeader::kAlignment;
    number(values.size());
    const std::string_view bytes = BytesOf(values.data(), values.size());
    take(bytes);
    take(std::string((kAlignment - bytes.size() % kAlignment) % kAlignment, '\0'));
  };
  number(tables.Order());
  array(tables.words.Lines());
  array(tables.other_forms.Lines());
  array(tables.other_form_ids);
  for (const NgramLevel& level : tables.levels) {
    array(level.words);
    array(level.log_probs);
    array(level.back_offs);
    array(level.first_children);
  }
}

}  // namespace

void WriteArpa(const NgramTables& tables, Output& output) {
  output.Write("\\data\\\n");
  for (int order = 1; order <= tables.Order(); ++order)
    output.Write(fmt::format("ngram {}={}\n", order, tables.levels[order - 1].Size()));
  for (int order = 1; order <= tables.Order(); ++order) WriteArpaSection(tables, order, output);
  output.Write("\n\\end\\\n");
}

void WriteCompactLm(const NgramTables& tables, Output& output) {
  size_t size = 0;
  ForEachPieceOfBody(tables, [&](std::string_view piece) { size += piece.size(); });
  std::string body;
  body.reserve(size);
  ForEachPieceOfBody(tables, [&](std::string_view piece) { body += piece; });
  const CompactLmHeader header = CompactLmHeader::Of(body);
  output.Write(BytesOf(&header, 1));
  output.Write(body);
}

}  // namespace linnet
