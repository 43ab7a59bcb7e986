#pragma once

#include "core/schema/spec.h"

namespace rota {

/// A job's place among those that wait: by priority, then age.
struct Turn {
  std::int64_t minusPriority = 0;
  Position age = 0;
  JobId job = 0;
  std::uint64_t waitsSince = 0;
  auto operator<=>(const Turn&) const = default;
};

/// What can be told of a gang without trying nodes.
struct Need {
  Resources total{};
  std::int64_t podGpus = 0;  // Of its largest pod.
  Micros duration = kNever;
  Resources pod{};  // The least of each resource among its pods.
  bool operator==(const Need&) const = default;
};

/// The most that a gang could get.
struct Opening {
  bool admits(const Need& need) const;

  Resources total{};
  std::int64_t podGpus = 0;

  /// A gang that lasts no longer than `gap` could get `totalInGap`.
  Micros gap = -1;
  Resources totalInGap{};

  /// Turns of a lower priority are passed over.
  std::int64_t leastPriority = INT64_MIN;

  /// If set, one of its pods must fit in this.
  const Resources* pod = nullptr;
  const Resources* podInGap = nullptr;
};

/// Turns in order, each with what its gang needs, to find the first for which enough is free.
///
/// A treap whose nodes know the least that any turn below them needs of each resource. A search
/// passes over a whole subtree if all of it lacks the same resource.
class Heads {
 public:
  void insert(const Turn& turn, const Need& need);
  void erase(const Turn& turn);
  bool contains(const Turn& turn) const;

  /// The first turn after `after`, or the first of all, that the opening admits.
  std::optional<Turn> firstFor(const Opening& opening, const std::optional<Turn>& after) const;

  /// False if the opening surely admits none. It costs one comparison.
  bool mayHaveOneFor(const Opening& opening) const { return root_ && opening.admits(root_->least); }

  /// The most that any of them needs of each resource. There must be one.
  const Resources& most() const { return root_->most; }

  bool operator==(const Heads&) const = default;

 private:
  struct Node;
  using Tree = Shared<Node>;

  /// Its weight follows from its job's id, so equal sets are equal trees.
  struct Node {
    // What a search reads comes first, in as few cache lines as can be.
    Turn turn;
    Tree left{};
    Tree right{};
    Need least{};
    Need need{};
    Resources most{};
    bool operator==(const Node&) const = default;
  };

  static Tree withChildren(const Node& node, Tree left, Tree right);
  static Tree with(const Tree& tree, const Node& leaf);
  static Tree without(const Tree& tree, const Turn& turn);
  static Tree join(const Tree& left, const Tree& right);
  static std::optional<Turn> search(const Tree& tree, const Opening& opening,
                                    const std::optional<Turn>& after);

  Tree root_;
};

}  // namespace rota
