#include "bounded_trie.h"

#include <algorithm>
#include <cstdint>

#include "proto_fields.h"

namespace joist::internal {
namespace {

constexpr size_t kDefaultBound = 100;

// A level takes two nested messages, and protobuf's own parsers stop at a hundred.
constexpr int kMaxDepth = 48;

// The fields of BoundedTrie, of BoundedTrieNode and of a map's entry.
constexpr uint64_t kBoundField = 1;
constexpr uint64_t kRootField = 2;
constexpr uint64_t kSingletonField = 3;
constexpr uint64_t kTruncatedField = 1;
constexpr uint64_t kChildrenField = 2;
constexpr uint64_t kKeyField = 1;
constexpr uint64_t kValueField = 2;

}  // namespace

BoundedTrie BoundedTrie::Read(ByteReader& in) {
  BoundedTrie trie;
  Node singleton;
  Node* singleton_end = &singleton;
  int singleton_depth = 0;
  while (!in.done()) {
    const ProtoField field = GetProtoField(in);
    if (field.Is(kBoundField, ProtoField::kVarint)) {
      trie.bound_ = field.varint;
    } else if (field.Is(kRootField, ProtoField::kDelimited)) {
      if (!trie.root_.Parse(field.bytes, 0)) in.Fail();
    } else if (field.Is(kSingletonField, ProtoField::kDelimited)) {
      if (++singleton_depth > kMaxDepth) {
        singleton_end->truncated = true;
      } else {
        singleton_end = &singleton_end->children[std::string(field.bytes)];
      }
    }
  }
  if (trie.bound_ == 0) trie.bound_ = kDefaultBound;
  trie.root_.Merge(singleton);
  return trie;
}

void BoundedTrie::Merge(const BoundedTrie& other) {
  bound_ = std::min(bound_, other.bound_);
  root_.Merge(other.root_);
  while (root_.paths > bound_) root_.Trim();
}

void BoundedTrie::Write(ByteWriter& out) const {
  PutVarintField(out, kBoundField, bound_);
  if (root_.truncated || !root_.children.empty()) {
    PutDelimitedField(out, kRootField, root_.Serialize());
  }
}

bool BoundedTrie::Node::Parse(std::string_view message, int depth) {
  if (depth > kMaxDepth) return false;
  ByteReader in(message);
  while (!in.done()) {
    const ProtoField field = GetProtoField(in);
    if (field.Is(kTruncatedField, ProtoField::kVarint)) {
      truncated = field.varint != 0;
    } else if (field.Is(kChildrenField, ProtoField::kDelimited)) {
      if (!ParseChild(field.bytes, depth + 1)) return false;
    }
  }
  if (truncated) children.clear();
  CountPaths();
  return in.ok();
}

bool BoundedTrie::Node::ParseChild(std::string_view entry, int depth) {
  ByteReader in(entry);
  std::string_view name;
  std::string_view child;
  while (!in.done()) {
    const ProtoField field = GetProtoField(in);
    if (field.Is(kKeyField, ProtoField::kDelimited)) name = field.bytes;
    if (field.Is(kValueField, ProtoField::kDelimited)) child = field.bytes;
  }
  return in.ok() && children[std::string(name)].Parse(child, depth);
}

std::string BoundedTrie::Node::Serialize() const {
  ByteWriter out;
  if (truncated) PutVarintField(out, kTruncatedField, 1);
  for (const auto& [name, child] : children) {
    ByteWriter entry;
    PutDelimitedField(entry, kKeyField, name);
    PutDelimitedField(entry, kValueField, child.Serialize());
    PutDelimitedField(out, kChildrenField, entry.view());
  }
  return out.Release();
}

void BoundedTrie::Node::Merge(const Node& other) {
  truncated = truncated || other.truncated;
  if (truncated) {
    children.clear();
  } else {
    for (const auto& [name, child] : other.children) children[name].Merge(child);
  }
  CountPaths();
}

void BoundedTrie::Node::Trim() {
  const auto fewer_paths = [](const auto& a, const auto& b) {
    return a.second.paths < b.second.paths;
  };
  Node& fullest = std::max_element(children.begin(), children.end(), fewer_paths)->second;
  if (fullest.paths > 1) {
    fullest.Trim();
  } else {
    truncated = true;
    children.clear();
  }
  CountPaths();
}

void BoundedTrie::Node::CountPaths() {
  paths = children.empty() ? 1 : 0;
  for (const auto& [name, child] : children) paths += child.paths;
}

}  // namespace joist::internal
