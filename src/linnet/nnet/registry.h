#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "linnet/io/reader.h"
#include "linnet/nnet/component.h"

namespace linnet {

struct ComponentKind {
  std::string_view marker;
  std::unique_ptr<Component> (*make)();
  /// For the manual.
  std::string_view summary;
  /// Another marker that is read as this one.
  std::string_view old_marker;
  /// EESEN's layers have a header of their own, in which this token names the output's size.
  std::string_view eesen_size_token;

  bool IsEesen() const { return !eesen_size_token.empty(); }
};

std::span<const ComponentKind> ComponentKinds();

bool IsMarker(std::string_view token);
/// Whether Kaldi itself has it.
bool IsKaldis(const ComponentKind& kind);
/// Ours, where EESEN has one of the same marker. Throws if there is none.
const ComponentKind& KindOf(std::string_view marker);

/// Throws, naming the dialect, if the next token belongs to one that Linnet does not read.
void RefuseForeignToken(Reader& reader);

/// Where EESEN has a layer of the same marker, `is_eesen` decides, after the marker is read. An
/// unknown marker is an error that names its dialect, or suggests the nearest known one.
const ComponentKind& ReadMarker(Reader& reader,
                                FunctionRef<bool(const ComponentKind& eesen)> is_eesen);

}  // namespace linnet
