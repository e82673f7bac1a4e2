// Prints docs/components.md, from the registry and each component's own list of fields.
#include <filesystem>
#include <map>
#include <regex>

#include "linnet/base/text.h"
#include "linnet/io/output.h"
#include "linnet/nnet/file/prototype.h"
#include "linnet/nnet/registry.h"

namespace linnet::manual {
namespace {

constexpr std::string_view kIntroduction = R"(# Components

`make manual` generates this page from the code. [The model file](model-file.md) explains the file and
prototypes. Each entry has an example from a prototype, the options, and what that example stores
after its options, in order. A tensor that is shown by its `<Token>` follows that token in the file.
A matrix has a row for each output, unless the entry says otherwise.
)";

std::string Prose(std::string_view text) {
  return std::regex_replace(std::string(text), std::regex("<\\w+>"), "`$&`");
}

std::string ValueText(Fields::Target target) {
  return std::visit(
      [](auto value) -> std::string {
        using Pointer = decltype(value);
        if constexpr (std::is_same_v<Pointer, bool*>) return *value ? "T" : "F";
        if constexpr (std::is_same_v<Pointer, float*>) {
          if (std::abs(*value) == std::numeric_limits<float>::max()) return "none";
        }
        if constexpr (std::is_same_v<Pointer, int*> || std::is_same_v<Pointer, float*> ||
                      std::is_same_v<Pointer, std::string*>)
          return fmt::format("{}", *value);
        return "";
      },
      target);
}

/// Lists the options of a component that has read nothing yet, and so holds its defaults.
class OptionLister final : public Fields {
 public:
  explicit OptionLister(const ComponentKind& kind) {
    try {
      kind.make()->Describe(*this);
    } catch (const Listed&) {
      return;
    }
  }

  std::string Table() const {
    std::string table;
    for (const auto& [name, row] : rows_) table += row;
    return table.empty() ? "" : "\n| Option | Default | Meaning |\n|---|---|---|\n" + table;
  }

 private:
  /// What follows the options needs the sizes.
  struct Listed {};
  void EndOptions() override { throw Listed(); }

  void Visit(const Setting& option) override {
    const std::string usual = option.IsRequired()           ? "required"
                              : option.use == Use::kOldName ? ""
                                                            : ValueText(option.target);
    // An option with two forms is listed twice, the plain one last.
    std::erase_if(rows_, [&](const auto& row) { return row.first == option.name; });
    rows_.emplace_back(
        option.name, fmt::format("| `{}` | {} | {}{} |\n", option.name, usual,
                                 option.IsForPrototypes() ? "prototypes only: " : "", option.help));
  }

  std::vector<std::pair<std::string, std::string>> rows_;
};

struct StoredLister final : Fields {
  std::vector<std::string> items;
  std::string token;

  void Add(std::string_view name, const std::string& form) {
    items.push_back(token.empty() ? fmt::format("{}{}", name, form)
                                  : fmt::format("`{}`{}", std::exchange(token, ""), form));
  }
  void Token(std::string_view next) override { token = next; }
  void Value(std::string_view name, Target /*target*/) override { Add(name, ""); }
  void Network(std::string_view name, Nnet& /*nnet*/) override { Add(name, " (a whole `<Nnet>`)"); }
  void Counts(std::string_view name, CuMatrix<double>& counts, Shape /*shape*/) override {
    Add(name, fmt::format(" ({} × {})", counts.NumRows(), counts.NumCols()));
  }
  void Param(std::string_view name, Parameter& parameter, Shape shape, Initializer /*initializer*/,
             const UpdateRule& /*rule*/) override {
    const int rows = parameter.NumRows();
    const int cols = parameter.NumCols();
    Add(name, shape.form == Shape::Form::kMatrix ? fmt::format(" ({} × {})", rows, cols)
              : rows == 1                        ? fmt::format(" ({})", cols)
                                                 : fmt::format(" ({} vectors of {})", rows, cols));
  }
  bool Stores() const override { return false; }
};

std::string Entry(const ComponentKind& kind, const std::string& line, const Component& example) {
  StoredLister stored;
  example.Inspect(stored);
  return fmt::format(
      "\n## `{}`{}\n\n{}{}\n\n```\n{}\n```\n{}{}", kind.marker, kind.IsEesen() ? " of EESEN" : "",
      Prose(kind.summary),
      kind.old_marker.empty() ? "" : fmt::format(" `{}` is its old name.", kind.old_marker), line,
      OptionLister(kind).Table(),
      stored.items.empty() ? "" : fmt::format("\nStores {}.\n", Join(stored.items, ", ")));
}

std::string Page(const std::filesystem::path& examples) {
  std::filesystem::current_path(examples.parent_path());  // They name nested.proto.
  std::map<const ComponentKind*, std::string> entries;
  for (const std::string& line : Split(Input(examples.native()).ReadUpTo(), "\n")) {
    const std::string text = std::regex_replace(line, std::regex(" / "), "\n");
    Input input(text, "");
    Reader reader(input, Reader::Content::kModel);
    const Nnet nnet = Prototype(reader, [] { return false; }).Build({});
    const Component& example = nnet.GetComponent(nnet.NumComponents() - 1);
    entries.try_emplace(&example.GetKind(), Entry(example.GetKind(), text, example));
  }
  std::string page(kIntroduction);
  for (const auto& [kind, entry] : entries) page += entry;
  return page;
}

}  // namespace
}  // namespace linnet::manual

int main(int argc, char** argv) try {
  linnet::Require(argc == 2, "expected the file of example lines");
  linnet::PrintToStandardOutput(linnet::manual::Page(std::filesystem::absolute(argv[1])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
