// The payload of a bounded trie metric: a BoundedTrie message.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "joist/model/bytes.h"

namespace joist::internal {

// A set of paths. When there are too many, some are replaced by the prefix that they share.
class BoundedTrie {
 public:
  // Reads all of `in`.
  static BoundedTrie Read(ByteReader& in);

  // Takes the union, under the lower of the two bounds.
  void Merge(const BoundedTrie& other);

  void Write(ByteWriter& out) const;

 private:
  struct Node {
    // Both return whether the message was well formed.
    bool Parse(std::string_view message, int depth);
    bool ParseChild(std::string_view entry, int depth);

    std::string Serialize() const;
    void Merge(const Node& other);

    // Truncates a node whose children each hold one path, in the fullest branch.
    void Trim();

    // Call after changing `children`.
    void CountPaths();

    bool truncated = false;  // If so, there are no children.
    size_t paths = 1;
    std::map<std::string, Node> children;
  };

  size_t bound_ = 0;
  Node root_;
};

}  // namespace joist::internal
