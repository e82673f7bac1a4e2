#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// A group of `<Name> value` settings, which may come in any order.
class TaggedValues {
 public:
  /// Reads the value of a setting that has a form of its own.
  struct Custom {
    void* target;
    void (*read)(Reader& reader, std::string_view name, void* target);
  };
  using Target = std::variant<bool*, int*, float*, std::string*, std::vector<int>*, Custom>;
  using Value = std::variant<bool, int, float, std::string, std::vector<int>>;

  void Add(std::string_view name, Target target, bool required = false);

  /// Reads settings until something else follows.
  void Read(Reader& reader);
  /// In place of reading it. Throws unless there is a setting of this name and type.
  void Set(std::string_view name, const Value& value);
  bool WasGiven(std::string_view name) const;
  /// Throws if a required setting has not been read.
  void RequireComplete() const;
  /// Whether the token looks like a misspelling of a setting.
  bool Resembles(std::string_view token) const;
  /// Throws that the next token is none of these settings, nor `otherwise`.
  [[noreturn]] void RefuseNext(Reader& reader, std::string_view otherwise) const;

  static void ReadValue(Reader& reader, std::string_view name, Target target);
  static void WriteValue(Writer& writer, Target target);

 private:
  struct Setting {
    std::string name;
    Target target;
    bool required;
    bool given = false;
  };

  std::vector<std::string> Names() const;

  std::vector<Setting> settings_;
};

}  // namespace linnet
