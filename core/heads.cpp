#include "core/heads.h"

#include <algorithm>

#include "core/invariant.h"
#include "core/resources.h"

namespace rota {
namespace {

/// SplitMix64's mixer: no two jobs weigh the same, and neighbours look unrelated.
std::uint64_t weightOf(const Turn& turn) {
  std::uint64_t bits = turn.job;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

void lowerNeed(Need& least, const Need& other) {
  lowerTo(least.total, other.total);
  lowerTo(least.pod, other.pod);
  least.podGpus = std::min(least.podGpus, other.podGpus);
  least.duration = std::min(least.duration, other.duration);
}

}  // namespace

bool Opening::admits(const Need& need) const {
  const auto holdsNeed = [&need](const Resources& forAll, const Resources* forOne) {
    return (forOne == nullptr || holds(*forOne, need.pod)) && holds(forAll, need.total);
  };
  return need.podGpus <= podGpus &&
         (holdsNeed(total, pod) || (need.duration <= gap && holdsNeed(totalInGap, podInGap)));
}

void Heads::insert(const Turn& turn, const Need& need) {
  root_ = with(root_, {.turn = turn, .need = need});
}

void Heads::erase(const Turn& turn) { root_ = without(root_, turn); }

bool Heads::contains(const Turn& turn) const {
  const Tree* tree = &root_;
  while (*tree && (*tree)->turn != turn) {
    tree = turn < (*tree)->turn ? &(*tree)->left : &(*tree)->right;
  }
  return static_cast<bool>(*tree);
}

std::optional<Turn> Heads::firstFor(const Opening& opening,
                                    const std::optional<Turn>& after) const {
  return search(root_, opening, after);
}

Heads::Tree Heads::withChildren(const Node& node, Tree left, Tree right) {
  Node parent{node.turn, std::move(left), std::move(right), node.need, node.need, node.need.total};
  for (const Tree* child : {&parent.left, &parent.right}) {
    if (*child) {
      lowerNeed(parent.least, (*child)->least);
      raiseTo(parent.most, (*child)->most);
    }
  }
  return Tree(std::move(parent));
}

Heads::Tree Heads::with(const Tree& tree, const Node& leaf) {
  if (!tree) {
    return withChildren(leaf, {}, {});
  }
  if (leaf.turn < tree->turn) {
    const Tree left = with(tree->left, leaf);
    return weightOf(left->turn) < weightOf(tree->turn)
               ? withChildren(*tree, left, tree->right)
               : withChildren(*left, left->left, withChildren(*tree, left->right, tree->right));
  }
  const Tree right = with(tree->right, leaf);
  return weightOf(right->turn) < weightOf(tree->turn)
             ? withChildren(*tree, tree->left, right)
             : withChildren(*right, withChildren(*tree, tree->left, right->left), right->right);
}

Heads::Tree Heads::without(const Tree& tree, const Turn& turn) {
  if (!tree) {
    throw Corruption("the job was not the first of its shape");
  }
  if (turn == tree->turn) {
    return join(tree->left, tree->right);
  }
  return turn < tree->turn ? withChildren(*tree, without(tree->left, turn), tree->right)
                           : withChildren(*tree, tree->left, without(tree->right, turn));
}

Heads::Tree Heads::join(const Tree& left, const Tree& right) {
  if (!left || !right) {
    return left ? left : right;
  }
  return weightOf(left->turn) > weightOf(right->turn)
             ? withChildren(*left, left->left, join(left->right, right))
             : withChildren(*right, join(left, right->left), right->right);
}

std::optional<Turn> Heads::search(const Tree& tree, const Opening& opening,
                                  const std::optional<Turn>& after) {
  if (!tree || !opening.admits(tree->least)) {
    return std::nullopt;
  }
  if (-tree->turn.minusPriority < opening.leastPriority) {
    return search(tree->left, opening, after);
  }
  if (!after || *after < tree->turn) {
    if (const auto earlier = search(tree->left, opening, after)) {
      return earlier;
    }
    if (opening.admits(tree->need)) {
      return tree->turn;
    }
  }
  return search(tree->right, opening, after);
}

}  // namespace rota
