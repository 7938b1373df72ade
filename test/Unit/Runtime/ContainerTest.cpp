//===- ContainerTest.cpp - Arrays, stacks and lists -----------------------===//
//
// Random programs run on the ragged form through the tensor functions, and on
// both forms through the slot functions and the in-line paths of ABI.h. All
// must see the same values and end with the same error.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <array>
#include <numeric>
#include <random>
#include <utility>

using namespace spool;
using namespace spool::abi;
using namespace spool::test;

namespace {

enum class Access : uint8_t { Tensors, Slots };

/// Drives containers of float vectors the way compiled code does.
class Driver {
public:
  Driver(Call call, bool slab, Access access, int64_t width)
      : call(call), context(call.context), slab(slab), access(access),
        width(width), shape(encode({width})) {}

  /// Every value read so far.
  std::vector<float> seen;

  int32_t makeArray(int64_t size, int64_t flags, bool knownShape,
                    Container *&array) {
    return spoolArrayCreate(context, "a", Element::F32, shape.data(), slab,
                            size, knownShape ? shape.data() : kUnranked, flags,
                            &array);
  }

  int32_t makeList(int64_t size, bool knownShape, Container *&list) {
    return spoolListReserve(context, "l", Element::F32, shape.data(), slab,
                            size, knownShape ? shape.data() : kUnranked, &list);
  }

  int32_t grad(Container *array, Container *&accumulator) {
    return spoolArrayGrad(context, "grad", array, "s", shape.data(), nullptr,
                          &accumulator);
  }

  int32_t read(Container *array, int64_t index) {
    if (access == Access::Tensors) {
      Tensor *tensor = nullptr;
      TRY(spoolArrayRead(context, "read", array, index, &tensor));
      return keep(tensor);
    }
    void *slot = nullptr;
    if (isInSlab(array, index)) {
      array->states[index] = array->stateAfterRead;
      slot = getPlace(array, index);
    } else {
      TRY(spoolArrayReadSlot(context, "read", array, index, shape.data(),
                             &slot));
    }
    return see(slot);
  }

  int32_t write(Container *array, int64_t index, bool isAccumulator) {
    if (access == Access::Tensors)
      return withRow([&](Tensor *row) {
        return spoolArrayWrite(context, "write", array, index, row);
      });
    void *slot = nullptr;
    if (isAccumulator) {
      TRY(spoolArrayAddSlot(context, "write", array, index, shape.data(),
                            &slot));
    } else if (isWritable(array, index) && array->states[index] == kSlotUnset) {
      array->states[index] = kSlotInSlab;
      slot = getPlace(array, index);
    } else {
      TRY(spoolArrayWriteSlot(context, "write", array, index, shape.data(),
                              &slot));
    }
    return fill(slot, isAccumulator);
  }

  int32_t scatter(Container *array, const std::vector<int32_t> &indices) {
    return withRows(indices, [&](Tensor *at, Tensor *rows) {
      return spoolArrayScatter(context, "scatter", array, at, rows);
    });
  }

  int32_t gather(Container *array, const std::vector<int32_t> &indices) {
    return withRows(indices, [&](Tensor *at, Tensor *) {
      Tensor *rows = nullptr;
      TRY(spoolArrayGather(context, "gather", array, at, shape.data(), &rows));
      return keep(rows);
    });
  }

  int32_t get(Container *list, int64_t index) {
    if (access == Access::Tensors) {
      Object *item = nullptr;
      TRY(spoolListGet(context, "get", list, index, kUnranked, &item));
      return keep(reinterpret_cast<Tensor *>(item));
    }
    void *slot = nullptr;
    if (isInSlab(list, index))
      slot = getPlace(list, index);
    else
      TRY(spoolListGetSlot(context, "get", list, index, kUnranked, shape.data(),
                           &slot));
    return see(slot);
  }

  int32_t set(Container *&list, int64_t index) {
    if (access == Access::Tensors)
      return withRow([&](Tensor *row) {
        return spoolListSet(context, "set", list, index, &row->object, 1,
                            &list);
      });
    void *slot = nullptr;
    if (isSole(list) && isWritable(list, index)) {
      list->states[index] = kSlotInSlab;
      slot = getPlace(list, index);
    } else {
      TRY(spoolListSetSlot(context, "set", list, index, 1, shape.data(), &list,
                           &slot));
    }
    return fill(slot, false);
  }

  int32_t accumulate(Container *&list, int64_t index) {
    if (access == Access::Tensors)
      return withRow([&](Tensor *row) {
        return spoolListAccumulate(context, "add", list, index, row, &list);
      });
    void *slot = nullptr;
    TRY(spoolListAddSlot(context, "add", list, index, shape.data(), &list,
                         &slot));
    return fill(slot, true);
  }

  int32_t push(Container *&list) {
    if (access == Access::Tensors)
      return withRow([&](Tensor *row) {
        return spoolListPush(context, "push", list, &row->object, &list);
      });
    void *slot = nullptr;
    if (isSole(list) && list->size < list->writable) {
      list->states[list->size] = kSlotInSlab;
      slot = getPlace(list, list->size++);
    } else {
      TRY(spoolListPushSlot(context, "push", list, shape.data(), &list, &slot));
    }
    return fill(slot, false);
  }

  int32_t pop(Container *&list) {
    if (access == Access::Tensors) {
      Object *item = nullptr;
      TRY(spoolListPop(context, "pop", list, shape.data(), &list, &item));
      return keep(reinterpret_cast<Tensor *>(item));
    }
    void *slot = nullptr;
    if (isSole(list) && list->states[list->size - 1] == kSlotInSlab)
      slot = getPlace(list, --list->size);
    else
      TRY(spoolListPopSlot(context, "pop", list, shape.data(), shape.data(),
                           &list, &slot));
    return see(slot);
  }

  int32_t scatterInto(Container *&list, const std::vector<int32_t> &indices) {
    return withRows(indices, [&](Tensor *at, Tensor *rows) {
      return spoolListScatterInto(context, "scatter", list, at, rows, &list);
    });
  }

  int32_t stack(Container *list) {
    Tensor *rows = nullptr;
    TRY(spoolListStack(context, "stack", list, shape.data(), -1, &rows));
    return keep(rows);
  }

  /// Holds on to a tensor, to check in `finish` that it never changed.
  int32_t keep(Tensor *tensor, bool isRead = true) {
    const int64_t *dims = &tensor->rank + 1;
    const auto *data = static_cast<float *>(tensor->data);
    std::vector<float> values(data,
                              data + (tensor->rank == 2 ? dims[0] : 1) * width);
    if (isRead)
      seen.insert(seen.end(), values.begin(), values.end());
    kept.emplace_back(tensor, std::move(values));
    return 0;
  }

  void finish() {
    for (auto &[tensor, values] : std::exchange(kept, {})) {
      EXPECT_TRUE(std::equal(values.begin(), values.end(),
                             static_cast<float *>(tensor->data)));
      call.release(tensor);
    }
  }

private:
  static bool isSole(Container *list) { return list->object.references == 1; }
  static bool isInSlab(Container *container, int64_t index) {
    return index >= 0 && index < container->size &&
           container->states[index] == kSlotInSlab;
  }
  static bool isWritable(Container *container, int64_t index) {
    return index >= 0 && index < container->size && index < container->writable;
  }
  void *getPlace(Container *container, int64_t index) const {
    return container->slab + index * width * sizeof(float);
  }

  std::vector<float> makeValues(int64_t rows) {
    std::vector<float> values(rows * width);
    for (float &value : values)
      value = static_cast<float>(++counter % 1009);
    return values;
  }

  int32_t see(void *slot) {
    seen.insert(seen.end(), static_cast<float *>(slot),
                static_cast<float *>(slot) + width);
    return 0;
  }

  int32_t fill(void *slot, bool add) {
    auto *target = static_cast<float *>(slot);
    for (float value : makeValues(1)) {
      *target = add ? *target + value : value;
      ++target;
    }
    return 0;
  }

  int32_t withRow(const std::function<int32_t(Tensor *)> &use) {
    Tensor *row = call.make(Element::F32, {width}, makeValues(1));
    keep(row, false);
    return use(row);
  }

  int32_t withRows(const std::vector<int32_t> &indices,
                   const std::function<int32_t(Tensor *, Tensor *)> &use) {
    auto count = static_cast<int64_t>(indices.size());
    Tensor *at = call.make(Element::I32, {count}, indices);
    Tensor *rows = call.make(Element::F32, {count, width}, makeValues(count));
    keep(rows, false);
    TRY(use(at, rows));
    call.release(at);
    return 0;
  }

  Call call;
  Context *context;
  bool slab;
  Access access;
  int64_t width;
  Dims shape;
  int counter = 0;
  std::vector<std::pair<Tensor *, std::vector<float>>> kept;
};

class Dice {
public:
  explicit Dice(unsigned seed) : engine(seed) {}
  int64_t below(int64_t limit) {
    return static_cast<int64_t>(engine() % std::max<int64_t>(limit, 1));
  }
  /// All of `size` slots in order, or a few at random.
  std::vector<int32_t> indices(int64_t size) {
    std::vector<int32_t> all(size);
    std::iota(all.begin(), all.end(), 0);
    if (below(2)) {
      std::shuffle(all.begin(), all.end(), engine);
      all.resize(std::min<int64_t>(size, below(4)));
    }
    return all;
  }

private:
  std::mt19937 engine;
};

} // namespace

// The array program goes on after a failed read, to reach more states.

static int32_t runArrayProgram(Call call, Driver &driver, Dice dice) {
  Container *array = nullptr;
  TRY(driver.makeArray(dice.below(12), dice.below(8), dice.below(2), array));
  Container *accumulator = nullptr;
  for (int step = 0; step < 40; ++step) {
    if (!accumulator && dice.below(12) == 0)
      TRY(driver.grad(array, accumulator));
    Container *target = accumulator && dice.below(4) ? accumulator : array;
    int64_t index = dice.below(target->size + 3) - 1;
    int32_t code = 0;
    switch (dice.below(8)) {
    case 0:
      code = driver.scatter(target, dice.indices(target->size));
      break;
    case 1:
      code = driver.gather(target, dice.indices(target->size));
      break;
    case 2:
    case 3:
      code = driver.read(target, index);
      break;
    default:
      code = driver.write(target, index, target == accumulator);
      if (code)
        return code;
    }
    driver.seen.push_back(static_cast<float>(code));
  }
  return spoolFail(call.context, "end", kInternal, "done", 0, nullptr);
}

static int32_t runListProgram(Call call, Driver &driver, Dice dice) {
  std::array<Container *, 2> lists{};
  for (Container *&list : lists)
    TRY(driver.makeList(dice.below(12), true, list));
  for (int step = 0; step < 150; ++step) {
    int64_t choice = dice.below(2);
    Container *&list = lists[choice];
    Container *&other = lists[1 - choice];
    int64_t op = list->size == 0 ? 0 : dice.below(14);
    if (op < 2) {
      TRY(driver.push(list));
    } else if (op < 4) {
      TRY(driver.set(list, dice.below(list->size + 2)));
    } else if (op == 4) {
      TRY(driver.pop(list));
    } else if (op == 5) {
      TRY(driver.get(list, dice.below(list->size)));
    } else if (op == 6) {
      TRY(driver.accumulate(list, dice.below(list->size)));
    } else if (op == 7) {
      TRY(driver.stack(list));
    } else if (op == 8) {
      TRY(driver.scatterInto(list, dice.indices(list->size)));
    } else if (op == 9) {
      TRY(spoolListResize(call.context, "", list, dice.below(16), &list));
    } else if (op == 10) {
      ++list->object.references;
      call.release(std::exchange(other, list));
    } else if (op == 11) {
      TRY(spoolListResize(call.context, "", other, list->size, &other));
      TRY(spoolListAdd(call.context, "", list, other, &list));
    } else if (op == 12) {
      Container *zeros = nullptr;
      TRY(spoolListZerosLike(call.context, "", list, &zeros));
      call.release(std::exchange(other, zeros));
    } else {
      driver.finish();
    }
  }
  for (Container *list : lists) {
    TRY(driver.stack(list));
    call.release(list);
  }
  return 0;
}

static void expectFormsAgree(int32_t (*program)(Call, Driver &, Dice),
                             bool mustSucceed) {
  Runner runner(1);
  for (unsigned seed = 0; seed < 600; ++seed) {
    auto observe = [&](bool slab, Access access) {
      std::vector<float> seen;
      CallResult result = run(runner, [&](Call call) {
        Driver driver(call, slab, access, Dims{3, 200, 0}[seed % 3]);
        int32_t code = program(call, driver, Dice(seed));
        driver.finish();
        seen = driver.seen;
        return code;
      });
      EXPECT_TRUE(result.code == 0 || !mustSucceed) << result.message;
      return std::pair(result.message, seen);
    };
    auto expected = observe(false, Access::Tensors);
    ASSERT_EQ(observe(false, Access::Slots), expected) << "seed " << seed;
    ASSERT_EQ(observe(true, Access::Tensors), expected) << "seed " << seed;
    ASSERT_EQ(observe(true, Access::Slots), expected) << "seed " << seed;
  }
}

TEST(Containers, ArrayFormsAgree) { expectFormsAgree(runArrayProgram, false); }

TEST(Containers, ListFormsAgree) { expectFormsAgree(runListProgram, true); }

TEST(Containers, PushesAllocateOnlyToGrow) {
  Runner runner(1);
  CallResult result = run(runner, [](Call call) {
    Driver driver(call, true, Access::Slots, 4);
    Container *list = nullptr;
    TRY(driver.makeList(0, true, list));
    for (int step = 0; step < 10000; ++step)
      TRY(driver.push(list));
    call.release(list);
    return 0;
  });
  EXPECT_EQ(result.code, 0);
  EXPECT_LT(result.allocations, 40);
}

TEST(Containers, StackingASlabIsAViewThatLaterWritesLeaveAlone) {
  Runner runner(1);
  auto body = [](Call call) {
    Driver driver(call, true, Access::Slots, 2);
    Container *list = nullptr;
    TRY(driver.makeList(2, true, list));
    TRY(driver.set(list, 0));
    TRY(driver.set(list, 1));
    TRY(spoolListStack(call.context, "", list, kUnranked, -1, call.outputs));
    EXPECT_EQ(call.outputs[0]->data, list->slab);
    EXPECT_EQ(list->writable, 0);
    TRY(driver.set(list, 0));
    TRY(spoolListStack(call.context, "", list, kUnranked, -1,
                       call.outputs + 1));
    call.release(list);
    return 0;
  };
  CallResult result = run(runner, body, 2);
  ASSERT_EQ(result.code, 0);
  EXPECT_EQ(getValues<float>(result.outputs[0]),
            std::vector<float>({1, 2, 3, 4}));
  EXPECT_EQ(getValues<float>(result.outputs[1]),
            std::vector<float>({5, 6, 3, 4}));
}

TEST(Containers, NestedListsAddWithoutChangingTheirOperands) {
  Runner runner(1);
  std::vector<float> seen;
  CallResult result = run(runner, [&](Call call) {
    Driver driver(call, true, Access::Slots, 1);
    Container *inner = nullptr;
    TRY(driver.makeList(0, true, inner));
    TRY(driver.push(inner));
    Container *outer = nullptr;
    TRY(spoolListEmpty(call.context, "", Element::List, kUnranked, 0, -1,
                       kUnranked, &outer));
    TRY(spoolListPush(call.context, "", outer, &inner->object, &outer));
    TRY(spoolListAdd(call.context, "", outer, outer, &outer));
    Object *sum = nullptr;
    TRY(spoolListPop(call.context, "", outer, kUnranked, &outer, &sum));
    TRY(driver.get(reinterpret_cast<Container *>(sum), 0));
    TRY(driver.get(inner, 0));
    seen = driver.seen;
    call.release(inner, outer, reinterpret_cast<Container *>(sum));
    return 0;
  });
  EXPECT_EQ(result.message, "");
  EXPECT_EQ(seen, std::vector<float>({2, 1}));
}

TEST(Containers, ErrorsNameTheNodeAndTheValues) {
  Runner runner(1);
  CallResult result = run(runner, [](Call call) {
    Driver driver(call, true, Access::Slots, 1);
    Container *array = nullptr;
    TRY(driver.makeArray(12, 0, true, array));
    return driver.write(array, 12, false);
  });
  EXPECT_EQ(result.code, kInvalidArgument);
  EXPECT_EQ(result.message, "write: slot 12 is out of range for an array of "
                            "size 12; set dynamic_size=True to let it grow");
}
