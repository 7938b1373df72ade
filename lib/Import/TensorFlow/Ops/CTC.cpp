//===- CTC.cpp - Connectionist temporal classification --------------------===//
//
// Logits have the shape [frames, batch, classes]. Probabilities are kept as
// their logarithms.
//
//===----------------------------------------------------------------------===//

#include "Ops/Shared.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

static constexpr double kNever = -std::numeric_limits<double>::infinity();
static constexpr DType kInteger = DType::Int64;

static Scalar toInteger(Emitter &emitter, Index index) {
  return Scalar::fromIndex(emitter, kInteger, index);
}

static Scalar addChances(Scalar x, Scalar y) {
  Scalar high = max(x, y);
  return select(high == kNever, high,
                high + apply<mlir::math::Log1pOp>(exp(min(x, y) - high)));
}

/// Reduces `term` of the logits over the classes of each frame.
static Tensor reduceClasses(OpContext &op, Reducer reducer, DType dtype,
                            function_ref<Scalar(Indices, Index, Scalar)> term) {
  const Tensor &logits = op[0];
  return reduce(op, reducer, dtype, Indices(logits.shape).drop_back(),
                logits.shape[2], [&](Indices frame, Indices label) {
                  return term(frame, label[0], logits.at(join(frame, label)));
                });
}

namespace {
/// The softmax of the logits.
struct Softmax {
  explicit Softmax(OpContext &op) : logits(op[0]) {
    tops = reduceClasses(op, Reducer::Max, logits.dtype,
                         [](Indices, Index, Scalar logit) { return logit; });
    sums = reduceClasses(op, Reducer::Sum, logits.dtype,
                         [&](Indices frame, Index, Scalar logit) {
                           return exp(logit - tops.at(frame));
                         });
  }

  Scalar at(Indices position) const {
    Indices frame = position.drop_back();
    return exp(logits.at(position) - tops.at(frame)) / sums.at(frame);
  }
  Scalar logAt(Indices position) const {
    Indices frame = position.drop_back();
    return logits.at(position) - (tops.at(frame) + log(sums.at(frame)));
  }

  const Tensor &logits;
  Tensor tops, sums;
};
} // namespace

static bool requireLengths(OpContext &op, const Tensor &lengths,
                           ErrorCode code) {
  const Shape &shape = op[0].shape;
  op.require(shape[0] > 0 && shape[2] > 0, "logits of shape ", shape,
             " have no frames or no classes");
  op.check(lengths.shape[0] == shape[1], code, "expects ", shape[1],
           " sequence lengths, but got ", lengths.shape[0]);
  assumeEqual(lengths.shape[0], shape[1]);
  Condition fit = holdsEverywhere(op, lengths.shape, [&](Indices at) {
    return lengths.at(at).toIndex() <= shape[0];
  });
  return op.check(fit, code, "a sequence is longer than the ", shape[0],
                  " frames");
}

//===----------------------------------------------------------------------===//
// The loss
//===----------------------------------------------------------------------===//

namespace {
/// The labels that each sequence should spell.
struct Targets {
  /// How many the sparse tensor lists, and how many of those count.
  Tensor listed, kept;
  Tensor labels;
};
} // namespace

/// A label that is the blank or above it ends its sequence.
static Targets readTargets(OpContext &op) {
  const Tensor &indices = op[1], &values = op[2];
  Index batch = op[0].shape[1], blank = op[0].shape[2] - 1;
  auto get = [&](Index entry, Index dim) {
    return indices.at({max(entry, 0), dim}).toIndex();
  };
  auto getLabel = [&](Index entry) {
    return values.at(max(entry, 0)).toIndex();
  };
  auto continues = [&](Index entry) {
    return entry > 0 && get(entry - 1, 0) == get(entry, 0);
  };
  auto requireEach = [&](function_ref<Condition(Index)> holds, StringRef text) {
    op.require(holdsEverywhere(op, values.shape,
                               [&](Indices at) { return holds(at[0]); }),
               text);
  };
  requireEach(
      [&](Index i) {
        return isInRange(get(i, 0), batch) && get(i, 1) >= 0 &&
               (i == 0 || get(i - 1, 0) < get(i, 0) ||
                (continues(i) && get(i - 1, 1) < get(i, 1)));
      },
      "the indices of the labels are out of range or out of order");
  requireEach(
      [&](Index i) {
        return getLabel(i) >= blank ||
               (getLabel(i) >= 0 &&
                !(continues(i) && getLabel(i - 1) >= blank));
      },
      "a label is negative, or follows a blank");

  Tensor none = zeros(op, kInteger, batch);
  Tensor listed =
      updateEach(values.shape, none, [&](Indices at, const Tensor &counts) {
        Index row = get(at[0], 0);
        return counts.with(row, counts.at(row) + 1);
      });
  auto getExtreme = [&](Reducer reducer) {
    return reduceAll(op, reducer, kInteger, batch,
                     [&](Indices row) { return listed.at(row); })
        .toIndex();
  };
  op.require(getExtreme(Reducer::Min) > 0, "a sequence has no labels");
  bool collapses = op.getBool("preprocess_collapse_repeated");
  Tensors found = forEach(
      op, values.shape,
      {none, zeros(op, kInteger, {batch, max(getExtreme(Reducer::Max), 1)})},
      [&](Indices at, const Tensors &state) -> Tensors {
        Index row = get(at[0], 0), label = getLabel(at[0]);
        Index count = state[0].at(row).toIndex();
        Condition isDropped =
            label >= blank ||
            (collapses && continues(at[0]) && getLabel(at[0] - 1) == label);
        return {state[0].with(
                    row, toInteger(op, select(isDropped, count, count + 1))),
                state[1].with({row, count}, toInteger(op, min(label, blank)))};
      });
  return {listed, found[0], found[1]};
}

/// A path goes through states, which are the labels with blanks around each.
static void importLoss(OpContext &op) {
  const Tensor &logits = op[0], &lengths = op[3];
  DType dtype = logits.dtype;
  Index frames = logits.shape[0], batch = logits.shape[1];
  op.require(batch > 0, "the batch is empty");
  op.requireShape(op[1].shape, {op[2].shape[0], 2}, "the labels' indices");
  if (!requireLengths(op, lengths, ErrorCode::InvalidArgument))
    return;
  op.requireInRange(lengths, frames + 1, "sequence length");
  Targets targets = readTargets(op);
  auto getLength = [&](Index row) { return lengths.at(row).toIndex(); };
  auto fits = [&](Indices row) {
    return targets.listed.at(row).toIndex() <= getLength(row[0]);
  };
  if (!op.getBool("ignore_longer_outputs_than_inputs"))
    op.require(holdsEverywhere(op, batch, fits),
               "a sequence has more labels than frames");
  if (op.isHalted())
    return;

  Index width = targets.labels.shape[1];
  Shape states = {batch, width * 2 + 1}, lattice = join(frames, states);
  auto getLast = [&](Index row) { return targets.kept.at(row).toIndex() * 2; };
  Tensor labels = generate(op, kInteger, states, [&](Indices at) {
    return select(at[1] % 2 == 0, toInteger(op, logits.shape[2] - 1),
                  targets.labels.at({at[0], min(at[1] / 2, width - 1)}));
  });
  auto getClass = [&](Indices at) {
    return Shape{at[0], at[1], labels.at(at.drop_front()).toIndex()};
  };
  Softmax softmax(op);
  Tensor emitted = generate(op, dtype, lattice, [&](Indices at) {
    return log(softmax.at(getClass(at)));
  });
  // The same place, with frames and states counted from the sequence's end.
  auto mirror = [&](Indices at) {
    return Shape{max(getLength(at[1]) - 1 - at[0], 0), at[1],
                 max(getLast(at[1]) - at[2], 0)};
  };

  // The chance of reaching each place, from the start or else from the end.
  bool merges = op.getBool("ctc_merge_repeated", true);
  auto sweep = [&](bool isMirrored) {
    auto step = [&](Index frame, const Tensors &carried) -> Tensors {
      auto locate = [&](Index row, Index state) {
        Shape at = {frame, row, max(state, 0)};
        return isMirrored ? mirror(at) : at;
      };
      Tensor reached = generate(op, dtype, states, [&](Indices at) {
        Index row = at[0], state = at[1];
        auto comeFrom = [&](Index back, Condition isAllowed) {
          return select(isAllowed && state >= back,
                        carried[1].at({row, max(state - back, 0)}), kNever);
        };
        auto getLabel = [&](Index index) {
          return labels.at({row, locate(row, index)[2]});
        };
        Condition isBlank = state % 2 == 0;
        Condition repeats = merges && getLabel(state) == getLabel(state - 2);
        Scalar chance = addChances(
            addChances(comeFrom(0, merges || isBlank), comeFrom(1, true)),
            comeFrom(2, !isBlank && !repeats));
        return select(state <= getLast(row), chance, kNever);
      });
      return {insert(reached, carried[0], getRowWindow(lattice, frame)),
              generate(op, dtype, states, [&](Indices at) {
                return reached.at(at) + emitted.at(locate(at[0], at[1]));
              })};
    };
    Tensor start = generate(op, dtype, states, [&](Indices at) {
      return select(at[1] == 0, Scalar::get(op, dtype, 0), kNever);
    });
    return buildFor(op, 0, frames, {zeros(op, dtype, lattice), start}, step)
        .front();
  };
  Tensor forward = sweep(/*isMirrored=*/false);
  Tensor backward = sweep(/*isMirrored=*/true);
  auto passThrough = [&](Indices at) {
    return forward.at(at) + emitted.at(at) + backward.at(mirror(at));
  };
  Tensor totals = generate(op, dtype, batch, [&](Indices row) {
    return addChances(passThrough({0, row[0], 0}), passThrough({0, row[0], 1}));
  });
  op.yield(generate(op, dtype, batch, [&](Indices row) {
    return select(fits(row), -totals.at(row), 0);
  }));

  auto counts = [&](Indices at) {
    return at[0] < getLength(at[1]) && fits(at[1]);
  };
  Tensor shares = generate(op, dtype, lattice, [&](Indices at) {
    Scalar total = totals.at(at[1]);
    return select(counts(at) && total != kNever, exp(passThrough(at) - total),
                  0);
  });
  Tensor gradient = generate(op, dtype, logits.shape, [&](Indices at) {
    return select(counts(at), softmax.at(at), 0);
  });
  op.yield(updateEach(lattice, gradient, [&](Indices at, const Tensor &rest) {
    Shape position = getClass(at);
    return rest.with(position, rest.at(position) - shares.at(at));
  }));
}

//===----------------------------------------------------------------------===//
// Decoders
//===----------------------------------------------------------------------===//

/// The indices, values and shape of the sparse tensor whose rows are those of
/// `labels` without their negative entries.
static Tensors toSparse(OpContext &op, const Tensor &labels) {
  Tensor offsets = findOffsets(op, labels.shape,
                               [&](Indices at) { return labels.at(at) >= 0; });
  auto locate = [&](Index entry) {
    return delinearize(offsets.at(entry).toIndex(), labels.shape);
  };
  Index count = offsets.shape[0];
  Tensor indices =
      updateEach(count, zeros(op, kInteger, {count, 2}),
                 [&](Indices at, const Tensor &found) {
                   Index row = locate(at[0])[0], before = max(at[0] - 1, 0);
                   Scalar column = select(at[0] > 0 && locate(before)[0] == row,
                                          found.at({before, 1}) + 1, 0);
                   return found.with({at[0], 0}, toInteger(op, row))
                       .with({at[0], 1}, column);
                 });
  Scalar width = reduceAll(
      op, Reducer::Max, kInteger, count,
      [&](Indices at) { return indices.at({at[0], 1}) + 1; }, Scalar(0));
  return {
      indices,
      generate(op, kInteger, count,
               [&](Indices at) { return labels.at(locate(at[0])); }),
      Tensor::fromIndices(op, kInteger, {labels.shape[0], width.toIndex()})};
}

static void importGreedyDecoder(OpContext &op) {
  const Tensor &logits = op[0], &lengths = op[1];
  Index frames = logits.shape[0], batch = logits.shape[1];
  Index classes = logits.shape[2];
  int64_t listed = op.getInt("blank_index", -1);
  Index blank = listed < 0 ? classes + listed : listed;
  requireLengths(op, lengths, ErrorCode::FailedPrecondition);
  if (!op.require(isInRange(blank, classes), "blank_index ", listed,
                  " is not one of ", classes, " classes"))
    return;
  // NaN wins only if it comes first.
  Tensor tops = reduceClasses(
      op, Reducer::Max, logits.dtype, [](Indices, Index label, Scalar logit) {
        return select(label > 0 && isNaN(logit), kNever, logit);
      });
  Tensor best =
      reduceClasses(op, Reducer::Min, kInteger,
                    [&](Indices frame, Index label, Scalar logit) {
                      return toInteger(op, select(logit >= tops.at(frame) ||
                                                      isNaN(tops.at(frame)),
                                                  label, classes));
                    });
  auto isInside = [&](Index frame, Index row) {
    return frame < lengths.at(row).toIndex();
  };
  bool merges = op.getBool("merge_repeated");
  op.yieldAll(toSparse(
      op, generate(op, kInteger, {batch, frames}, [&](Indices at) {
        Scalar label = best.at({at[1], at[0]});
        Condition repeats =
            merges && at[1] > 0 && label == best.at({max(at[1] - 1, 0), at[0]});
        return select(isInside(at[1], at[0]) && label.toIndex() != blank &&
                          !repeats,
                      label, -1);
      })));
  op.yield(reduce(op, Reducer::Sum, logits.dtype, {batch, 1}, frames,
                  [&](Indices at, Indices frame) {
                    return select(isInside(frame[0], at[0]),
                                  -tops.at({frame[0], at[0]}), 0);
                  }));
}

namespace {
/// A search for the likeliest spellings of one sequence. The beam has a slot
/// for each prefix, the best first. Prefixes are the nodes of a tree, so that
/// one which drops out and comes back is still the parent of its extensions.
class BeamSearch {
public:
  /// The tensors that go from frame to frame. For each slot there are its node,
  /// the chance of its prefix, and that of ending in a blank or in a label.
  enum State : uint8_t { Nodes, Totals, Blanks, Labels, Tree, TreeSize };
  /// The columns of the tree. Node 0 is the root, and as a link means none.
  enum Field : uint8_t { Parent, Label, Child, Sibling, Slot, NumFields };

  BeamSearch(OpContext &op, Index width)
      : op(op), dtype(op[0].dtype), width(width), classes(op[0].shape[2]),
        blank(classes - 1) {}

  Tensors start() const;
  /// `frame` has the chance of each class.
  Tensors advance(const Tensors &beam, const Tensor &frame) const;

  static Index get(const Tensor &tree, Index node, Field field) {
    return tree.at({node, field}).toIndex();
  }

private:
  Index countFilled(const Tensor &totals) const;
  Tensors offer(const Tensors &ranking, Scalar total, Index origin) const;
  /// The blank stands for `parent` itself.
  Index findOrAddChild(Tensor &tree, Tensor &size, Index parent,
                       Index label) const;
  void set(Tensor &tree, Index node, Field field, Index value) const {
    tree = tree.with({node, field}, toInteger(op, value));
  }

  OpContext &op;
  DType dtype;
  Index width, classes, blank;
};
} // namespace

Tensors BeamSearch::start() const {
  Tensor never = fill(op, dtype, width, kNever);
  Tensor certain = never.with(Index(0), 0);
  Tensor tree = zeros(op, kInteger, {op[0].shape[0] * width + 1, NumFields});
  set(tree, 0, Label, blank);
  return {zeros(op, kInteger, width),   certain, certain, never, tree,
          Tensor::get(toInteger(op, 1))};
}

Index BeamSearch::countFilled(const Tensor &totals) const {
  auto isFilled = [&](Indices slot) {
    return Scalar::fromCondition(op, totals.at(slot) > kNever).to(kInteger);
  };
  return reduceAll(op, Reducer::Sum, kInteger, width, isFilled).toIndex();
}

/// A ranking is the falling chances of the best candidates, and their origins.
/// A candidate that beats the last one takes its place in the order.
Tensors BeamSearch::offer(const Tensors &ranking, Scalar total,
                          Index origin) const {
  auto head = [&](const Tensors &state) {
    Index slot = state[2].getIndex();
    return LoopTest{slot > 0 && state[0].at(max(slot - 1, 0)) < total, state};
  };
  auto moveDown = [&](const Tensors &state) -> Tensors {
    Index slot = state[2].getIndex(), above = max(slot - 1, 0);
    return {state[0].with(slot, state[0].at(above)),
            state[1].with(slot, state[1].at(above)),
            Tensor::get(toInteger(op, above))};
  };
  return updateIf(
      op, total > ranking[0].at(width - 1), ranking, [&]() -> Tensors {
        llvm::BitVector varying;
        Tensors last = buildWhile(
            op, varying,
            {ranking[0], ranking[1], Tensor::get(toInteger(op, width - 1))},
            head, moveDown);
        if (op.isHalted())
          return ranking;
        Index slot = last[2].getIndex();
        return {last[0].with(slot, total),
                last[1].with(slot, toInteger(op, origin))};
      });
}

Index BeamSearch::findOrAddChild(Tensor &tree, Tensor &size, Index parent,
                                 Index label) const {
  Index first = get(tree, parent, Child);
  auto head = [&](const Tensors &node) {
    Index index = node[0].getIndex();
    return LoopTest{index != 0 && get(tree, index, Label) != label, node};
  };
  auto next = [&](const Tensors &node) -> Tensors {
    return {Tensor::get(tree.at({node[0].getIndex(), Sibling}))};
  };
  llvm::BitVector varying;
  Tensors last =
      buildWhile(op, varying, {Tensor::get(toInteger(op, first))}, head, next);
  if (op.isHalted())
    return 0;
  // A new node is written in any case, and linked in only if it is needed.
  Index found = last[0].getIndex(), fresh = size.getIndex();
  Condition isNew = found == 0 && label != blank;
  set(tree, fresh, Parent, parent);
  set(tree, fresh, Label, label);
  set(tree, fresh, Sibling, first);
  set(tree, parent, Child, select(isNew, fresh, first));
  size = Tensor::get(toInteger(op, select(isNew, fresh + 1, fresh)));
  return select(label == blank, parent, select(isNew, fresh, found));
}

Tensors BeamSearch::advance(const Tensors &beam, const Tensor &frame) const {
  Index filled = countFilled(beam[Totals]);
  auto getNode = [&](Index slot) { return beam[Nodes].at(slot).toIndex(); };
  Tensor endings = generate(op, kInteger, width, [&](Indices slot) {
    return beam[Tree].at({getNode(slot[0]), Label});
  });
  auto getEnding = [&](Index slot) { return endings.at(slot).toIndex(); };
  // The slot of each prefix without its last label, or -1.
  Tensor parents = generate(op, kInteger, width, [&](Indices at) {
    Index parent = get(beam[Tree], getNode(at[0]), Parent);
    Index slot = get(beam[Tree], parent, Slot);
    return toInteger(op, select(getNode(at[0]) != 0 && slot < filled &&
                                    getNode(slot) == parent,
                                slot, -1));
  });
  // A label that repeats the last one needs a blank between them.
  auto extend = [&](Index slot, Index label) {
    return select(label == getEnding(slot), beam[Blanks].at(slot),
                  beam[Totals].at(slot));
  };

  // First the chances that each prefix stays as it is.
  Tensor blanks = generate(op, dtype, width, [&](Indices slot) {
    return beam[Totals].at(slot) + frame.at(blank);
  });
  Tensor labels = generate(op, dtype, width, [&](Indices slot) {
    Index parent = parents.at(slot).toIndex(), label = getEnding(slot[0]);
    Scalar arriving = select(parent < 0, kNever, extend(max(parent, 0), label));
    return addChances(beam[Labels].at(slot), arriving) + frame.at(label);
  });
  Tensor stays = generate(op, dtype, width, [&](Indices slot) {
    return addChances(blanks.at(slot), labels.at(slot));
  });
  // An origin is a slot and the label that extends it, or else the blank.
  Tensors ranking =
      buildFor(op, 0, filled,
               {fill(op, dtype, width, kNever), zeros(op, kInteger, width)},
               [&](Index slot, const Tensors &best) {
                 return offer(best, stays.at(slot), slot * classes + blank);
               });

  // Then the extensions that are not in the beam already.
  Tensor children =
      updateEach(filled, fill(op, kInteger, {width + 1, classes}, -1),
                 [&](Indices slot, const Tensor &found) {
                   Index parent = parents.at(slot).toIndex();
                   return found.with(
                       {select(parent < 0, width, parent), getEnding(slot[0])},
                       toInteger(op, slot[0]));
                 });
  // As in TensorFlow, a prefix is not extended if it has dropped out of the
  // ranking by the time that its parent comes to it.
  ranking.push_back(beam[Totals]);
  auto extendSlot = [&](Index slot, const Tensors &state) {
    auto tryLabel = [&](Index label, const Tensors &current) {
      Index child = children.at({slot, label}).toIndex(), safe = max(child, 0);
      Condition isLost =
          child >= 0 && stays.at(safe) < current[0].at(width - 1);
      Scalar bound = select(isLost, kNever, current[2].at(safe));
      Scalar total = frame.at(label) + extend(slot, label);
      Tensors next =
          offer({current[0], current[1]}, select(child < 0, total, kNever),
                slot * classes + label);
      next.push_back(current[2].with(safe, bound));
      return next;
    };
    Condition mayRank = state[2].at(slot) > state[0].at(width - 1);
    return buildFor(op, 0, select(mayRank, blank, 0), state, tryLabel);
  };
  ranking = buildFor(op, 0, filled, ranking, extendSlot);

  auto getOrigin = [&](Indices slot) {
    return delinearize(ranking[1].at(slot).toIndex(), {width, classes});
  };
  Tensors next = beam;
  next[Totals] = ranking[0];
  next[Blanks] = generate(op, dtype, width, [&](Indices slot) {
    Shape origin = getOrigin(slot);
    return select(origin[1] == blank, blanks.at(origin[0]), kNever);
  });
  next[Labels] = generate(op, dtype, width, [&](Indices slot) {
    Shape origin = getOrigin(slot);
    return select(origin[1] == blank, labels.at(origin[0]),
                  ranking[0].at(slot));
  });
  Tensors placed = buildFor(
      op, 0, countFilled(ranking[0]),
      {zeros(op, kInteger, width), beam[Tree], beam[TreeSize]},
      [&](Index slot, const Tensors &carried) -> Tensors {
        Tensor tree = carried[1], size = carried[2];
        Shape origin = getOrigin(slot);
        Index node = findOrAddChild(tree, size, getNode(origin[0]), origin[1]);
        set(tree, node, Slot, slot);
        return {carried[0].with(slot, toInteger(op, node)), tree, size};
      });
  next[Nodes] = placed[0];
  next[Tree] = placed[1];
  next[TreeSize] = placed[2];
  return next;
}

static void importBeamDecoder(OpContext &op) {
  // Each path has three outputs, and code of its own.
  constexpr int64_t kMaxPaths = 1024;
  const Tensor &logits = op[0], &lengths = op[1];
  DType dtype = logits.dtype;
  Index frames = logits.shape[0], batch = logits.shape[1];
  int64_t width = op.getInt("beam_width"), paths = op.getInt("top_paths");
  op.require(paths > 0 && paths <= width && width <= INT32_MAX, "cannot take ",
             paths, " paths from a beam of ", width);
  if (paths > kMaxPaths)
    op.refuseUnsupported("decoding more than " + llvm::Twine(kMaxPaths) +
                         " paths");
  requireLengths(op, lengths, ErrorCode::FailedPrecondition);
  if (!op.requireAddressable({frames, width, BeamSearch::NumFields}) ||
      !op.requireAddressable({width, logits.shape[2]}))
    return;
  Softmax softmax(op);
  BeamSearch search(op, width);
  bool merges = op.getBool("merge_repeated", true);

  auto decode = [&](Index row, Tensors results) {
    auto step = [&](Index frame, const Tensors &beam) {
      return search.advance(
          beam, generate(op, dtype, logits.shape[2], [&](Indices label) {
            return softmax.logAt({frame, row, label[0]});
          }));
    };
    Tensors beam =
        buildFor(op, 0, lengths.at(row).toIndex(), search.start(), step);
    const Tensor &tree = beam[BeamSearch::Tree];
    auto spell = [&](Index path, const Tensors &found) -> Tensors {
      auto climb = [&](Index count, const Tensors &state) -> Tensors {
        Index node = state[1].getIndex();
        Index parent = BeamSearch::get(tree, node, BeamSearch::Parent);
        Index label = BeamSearch::get(tree, node, BeamSearch::Label);
        Condition repeats =
            merges && label == BeamSearch::get(tree, parent, BeamSearch::Label);
        return {state[0].with(
                    {path, row, frames - 1 - count},
                    toInteger(op, select(node == 0 || repeats, -1, label))),
                Tensor::get(toInteger(op, parent))};
      };
      Tensor leaf = Tensor::get(beam[BeamSearch::Nodes].at(path));
      return {buildFor(op, 0, frames, {found[0], leaf}, climb).front(),
              found[1].with({row, path}, beam[BeamSearch::Totals].at(path))};
    };
    return buildFor(op, 0, paths, std::move(results), spell);
  };
  Tensors results = buildFor(op, 0, batch,
                             {zeros(op, kInteger, {paths, batch, frames}),
                              zeros(op, dtype, {batch, paths})},
                             decode);
  Condition isComplete = holdsEverywhere(op, batch, [&](Indices row) {
    return results[1].at({row[0], paths - 1}) > kNever;
  });
  if (!op.require(isComplete, "a sequence has fewer than ", paths, " paths"))
    return;

  std::vector<Tensors> sparse;
  for (int64_t path : llvm::seq(paths))
    sparse.push_back(toSparse(
        op, extract(results[0], getRowWindow(results[0].shape, Index(path)))));
  for (size_t part : llvm::seq(3))
    for (const Tensors &parts : sparse)
      op.yield(parts[part]);
  op.yield(results[1]);
}

void tf::addCTCOps(OpTable &table) {
  constexpr DTypeSet kWideFloats = getDTypeSet(DType::Float32, DType::Float64);
  table.add("CTCLoss", "T:3 i64:2 i32:1 i32:1 -> loss gradient", kWideFloats,
            importLoss);
  table.add("CTCGreedyDecoder",
            "T:3 i32:1 -> decoded_indices decoded_values decoded_shape "
            "log_probability",
            kWideFloats, importGreedyDecoder);
  table.add("CTCBeamSearchDecoder",
            "T:3 i32:1 -> decoded_indices*top_paths decoded_values*top_paths "
            "decoded_shape*top_paths log_probability",
            kWideFloats, importBeamDecoder);
}
