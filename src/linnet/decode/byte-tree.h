#pragma once

#include <array>
#include <vector>

namespace linnet {

/// A trie: each node stands for the bytes on the way to it from a root. Node 0 is the first root.
class ByteTree {
 public:
  /// No child has this number, since it is a root's.
  static constexpr int kAbsent = 0;

  int Size() const { return static_cast<int>(nodes_.size()); }

  int Child(int node, unsigned char byte) const {
    if (node == 0) return first_root_children_[byte];
    int child = nodes_[node].newest_child;
    while (child != kAbsent && nodes_[child].byte != byte) child = nodes_[child].older_sibling;
    return child;
  }

  /// Adds the child if it is absent.
  int Extend(int node, unsigned char byte) {
    if (const int known = Child(node, byte); known != kAbsent) return known;
    const int child = Size();
    nodes_.push_back({kAbsent, nodes_[node].newest_child, byte});
    nodes_[node].newest_child = child;
    if (node == 0) first_root_children_[byte] = child;
    return child;
  }

  int AddRoot() {
    nodes_.emplace_back();
    return Size() - 1;
  }

 private:
  // Texts that arrive sorted find their way at once, because the newest child is asked first.
  struct Node {
    int newest_child = kAbsent;
    int older_sibling = kAbsent;
    unsigned char byte = 0;
  };

  std::vector<Node> nodes_{1};
  std::array<int, 256> first_root_children_{};
};

}  // namespace linnet
