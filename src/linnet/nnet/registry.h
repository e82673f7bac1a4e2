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
  /// Another marker that is read as this one.
  std::string_view old_marker;
};

std::span<const ComponentKind> ComponentKinds();

bool IsMarker(std::string_view token);
/// An unknown marker is an error that suggests the nearest known one.
const ComponentKind& ReadMarker(Reader& reader);

}  // namespace linnet
