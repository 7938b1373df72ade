//===- Object.cpp - Counted blocks of memory ------------------------------===//

#include "Object.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace spool::standard {

constexpr int64_t kWordBytes = 8;
/// A link is the descriptor of a buffer of rank 1: two pointers, an offset, a
/// size and a stride.
constexpr int64_t kLinkBytes = 5 * kWordBytes;

/// An item has one group of fields and a shape, and a container has two.
static int64_t getGroupWords(Code &code) { return kElement + code.shapeLanes; }
static int64_t getGroupBytes(Code &code) {
  return getGroupWords(code) * kWordBytes;
}

static MemRefType getVectorType(Type element) {
  return MemRefType::get(ShapedType::kDynamic, element);
}

static Expr viewGroup(Object object, int64_t group) {
  Code &code = *object.code;
  return code.make<memref::ViewOp>(
      MemRefType::get(getGroupWords(code), code.getIndexType()), object.value,
      code.word(group * getGroupBytes(code)).value, ValueRange());
}

static Expr viewLinks(Object object) {
  Code &code = *object.code;
  return object.view(getVectorType(object.value.getType()),
                     object.get(kNumLinks).value, getGroupBytes(code));
}

static Shape loadShape(Object object, int64_t group) {
  Code &code = *object.code;
  Value words = viewGroup(object, group);
  return {code.make<vector::LoadOp>(Shape::getType(code), words,
                                    code.word(kElement).value)};
}

static void storeShape(Shape shape, Object object, int64_t group) {
  Code &code = *object.code;
  Value words = viewGroup(object, group);
  vector::StoreOp::create(code, code.loc, shape.value, words,
                          code.word(kElement).value);
}

/// Tells upstream's deallocation pass that `op` is none of its business.
static void markManual(Operation *op) {
  op->setAttr(bufferization::BufferizationDialect::kManualDeallocation,
              UnitAttr::get(op->getContext()));
}

static Object allocate(Expr extraBytes, Expr kind) {
  return outlineObject("allocate", {extraBytes, kind}, [&] {
    Code &code = *kind.code;
    Object object{
        code.make<memref::AllocOp>(Object::getType(code.getContext()),
                                   (extraBytes + getGroupBytes(code)).value)};
    markManual(object.value.getDefiningOp());
    require(code.make<memref::ExtractAlignedPointerAsIndexOp>(object.value) !=
                0,
            "out of memory", ErrorCode::ResourceExhausted);
    object.set(kReferences, 1);
    object.set(kNumLinks, 0);
    object.set(kKind, kind);
    object.set(kSize, extraBytes);
    return object;
  });
}

MemRefType Object::getType(MLIRContext *context) {
  return getVectorType(IntegerType::get(context, 8));
}

Object Object::getUnset(Code &code) {
  Expr zeros =
      code.getGlobal("container.unset", MemRefType::get(2 * getGroupBytes(code),
                                                        code.getI8Type()));
  return {code.make<memref::CastOp>(getType(code.getContext()), zeros.value)};
}

Object Object::makeItem(Kind kind, Shape shape) {
  Expr nothing = shape.code->word(0);
  Object item = allocate(nothing, shape.code->word(kind));
  item.setShape(shape);
  return item;
}

Object Object::makeData(Shape shape, Expr width) {
  return outlineObject("make_data", {shape, width}, [&] {
    require(shape.isCountable(), "a tensor is too large",
            ErrorCode::ResourceExhausted);
    Expr bytes = shape.countElements() * width;
    Object item = allocate(bytes, shape.code->word(kData));
    item.setShape(shape);
    return item;
  });
}

Object Object::makeLinks(Expr count) {
  return outlineObject("make_links", {count}, [&] {
    Code &code = *count.code;
    Expr bytes = count * kLinkBytes + getGroupBytes(code);
    Object object = allocate(bytes, code.word(kContainer));
    object.set(kNumLinks, count);
    forEach(0, count,
            [&](Expr index) { object.initLink(index, getUnset(code)); });
    return object;
  });
}

Expr Object::get(Field field) const {
  return load(viewGroup(*this, field / kElement), field % kElement);
}

void Object::set(Field field, Operand word) const {
  Expr entry = code->wrap(word.buildLike(code->word(0)));
  store(entry, viewGroup(*this, field / kElement), field % kElement);
}

Shape Object::getShape() const { return loadShape(*this, 0); }
void Object::setShape(Shape shape) const { storeShape(shape, *this, 0); }
Shape Object::getBound() const { return loadShape(*this, 1); }
void Object::setBound(Shape shape) const { storeShape(shape, *this, 1); }

Expr Object::view(MemRefType type, ValueRange dynamicSizes,
                  Operand offset) const {
  return code->make<memref::ViewOp>(
      type, value, (code->word(getGroupBytes(*code)) + offset).value,
      dynamicSizes);
}

Expr Object::viewFlat(Type element) const {
  return view(getVectorType(element), getShape().countElements().value);
}

Object Object::getLink(Operand index) const {
  return {load(viewLinks(*this), index)};
}

void Object::initLink(Operand index, Object target) const {
  store(target, viewLinks(*this), index);
}

void Object::setLink(Operand index, Object target) const {
  Object old = getLink(index);
  initLink(index, target);
  release(old);
}

void outline(StringRef name, ArrayRef<std::reference_wrapper<Expr>> arguments,
             Statements body) {
  arguments[0].get().code->call(name, arguments, Type(), [&] {
    body();
    return Value();
  });
}

Object outlineObject(StringRef name,
                     ArrayRef<std::reference_wrapper<Expr>> arguments,
                     Computation body) {
  Code &code = *arguments[0].get().code;
  return {code.wrap(
      code.call(name, arguments, Object::getType(code.getContext()), body))};
}

Object retain(Object object) {
  outline("retain", {object}, [&] {
    when(object.isSet(),
         [&] { object.set(kReferences, object.get(kReferences) + 1); });
  });
  return object;
}

void release(Object object) {
  outline("release", {object}, [&] {
    Code &code = *object.code;
    Expr references = object.get(kReferences);
    when(references > 1, [&] { object.set(kReferences, references - 1); });
    when(references == 1, [&] {
      forEach(0, object.get(kNumLinks),
              [&](Expr index) { release(object.getLink(index)); });
      markManual(memref::DeallocOp::create(code, code.loc, object.value));
    });
  });
}

Expr load(Expr buffer, Operand index) {
  Code &code = *buffer.code;
  return code.make<memref::LoadOp>(buffer.value, index.buildLike(code.word(0)));
}

void store(Expr value, Expr buffer, Operand index) {
  Code &code = *buffer.code;
  memref::StoreOp::create(code, code.loc, value.value, buffer.value,
                          index.buildLike(code.word(0)));
}

} // namespace spool::standard
