#pragma once

#include "core/schema/spec.h"

namespace rota {

/// A job's place among those that wait: by priority, then age.
struct Turn {
  std::int64_t minusPriority = 0;
  Position age = 0;
  JobId job = 0;
  auto operator<=>(const Turn&) const = default;
};

/// Turns in order, each with what its gang needs, to find the first for which enough is free.
///
/// A treap whose nodes know the least that any turn below them needs of each resource. A search
/// passes over a whole subtree if all of it lacks the same resource.
class Heads {
 public:
  void insert(const Turn& turn, const Resources& need);
  void erase(const Turn& turn);
  bool contains(const Turn& turn) const;

  /// The first turn after `after`, or the first of all, whose need `free` holds.
  std::optional<Turn> firstHeldBy(const Resources& free, const std::optional<Turn>& after) const;

  bool operator==(const Heads&) const = default;

 private:
  struct Node;
  using Tree = Shared<Node>;

  /// Its weight follows from its job's id, so equal sets are equal trees.
  struct Node {
    Turn turn;
    Resources need;
    Tree left{};
    Tree right{};
    Resources least{};
    bool operator==(const Node&) const = default;
  };

  static Tree withChildren(const Node& node, Tree left, Tree right);
  static Tree with(const Tree& tree, const Node& leaf);
  static Tree without(const Tree& tree, const Turn& turn);
  static Tree join(const Tree& left, const Tree& right);
  static std::optional<Turn> search(const Tree& tree, const Resources& free,
                                    const std::optional<Turn>& after);

  Tree root_;
};

}  // namespace rota
