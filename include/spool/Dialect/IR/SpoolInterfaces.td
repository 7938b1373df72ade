//===- SpoolInterfaces.td - The interfaces of ops ----------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_SPOOLINTERFACES_TD
#define SPOOL_DIALECT_IR_SPOOLINTERFACES_TD

include "mlir/IR/OpBase.td"

class Spool_Interface<string name, list<Interface> bases = []>
    : OpInterface<name, bases> {
  let cppNamespace = "::spool";
}

// A method that gives `otherwise` unless the op has its own.
class Spool_Method<string description, string type, string name,
                   string otherwise>
    : InterfaceMethod<description, type, name, (ins), "",
                      "return " # otherwise # ";">;

def Spool_ContainerOp : Spool_Interface<"ContainerOpInterface"> {
  let description = [{
    An op that makes or takes an array, a stack or a list. The other interfaces
    all include this one.
  }];
  let methods = [
    Spool_Method<"The container that the op takes first, or else the one that it makes.",
      "::mlir::Value", "getContainer", "::spool::detail::findContainer($_op)">,
    Spool_Method<"The list that takes the container's place. Null if the op updates no list.",
      "::mlir::Value", "getUpdated", "{}">,
    Spool_Method<"How much longer the op's first result is than the list that it takes, if that is fixed.",
      "::std::optional<int64_t>", "getLengthChange", "::std::nullopt">,
    Spool_Method<"The op's `element_shape` or `shape`, with -1 for an unknown size. None for an unknown rank.",
      "::spool::MixedShape", "getDeclaredShape", "::std::nullopt">];
  let verify = "return ::spool::detail::verifyContainerOp($_op);";
}

def Spool_MakeOp : Spool_Interface<"MakeOpInterface", [Spool_ContainerOp]> {
  let description = [{
    An op that makes a container, and so decides how it is stored.
  }];
  let methods = [
    InterfaceMethod<"Whether the container keeps all its elements in one buffer.",
      "bool", "getSlab">,
    InterfaceMethod<"Chooses that. A slab's items must have a static shape.",
      "void", "setSlab", (ins "bool":$slab)>,
    Spool_Method<"The limit on pushes of a container that starts with no slots. Null for any other.",
      "::mlir::Value", "getMaxSize", "{}">];
}

def Spool_AccessOp : Spool_Interface<"AccessOpInterface", [Spool_ContainerOp]> {
  let description = [{
    What reads and writes share. With neither an index nor indices, one item
    is pushed or popped, and several fill all the slots in order.
  }];
  let methods = [
    InterfaceMethod<"What goes into the container, or comes out of it.",
      "::mlir::Value", "getValue">,
    Spool_Method<"Whether the value is one `Item`, has items as its `Rows`, or is items `Joined` along their first dimension.",
      "::spool::ValueForm", "getValueForm", "::spool::ValueForm::Item">,
    Spool_Method<"The slot of the one item, or null.",
      "::mlir::Value", "getIndex", "{}">,
    Spool_Method<"A tensor with the slot of each row, or null.",
      "::mlir::Value", "getIndices", "{}">];
}

def Spool_ReadOp : Spool_Interface<"ReadOpInterface", [Spool_AccessOp]> {
  let description = [{
    An access whose value is a result. It may still change the container: a pop
    shortens it, and a read of an array may clear the slot.
  }];
}

def Spool_WriteOp : Spool_Interface<"WriteOpInterface", [Spool_AccessOp]> {
  let description = [{
    An access whose value is an operand, which it stores or adds.
  }];
}

def Spool_DifferentiableOp : Spool_Interface<"DifferentiableOpInterface"> {
  let description = [{
    An op that has a rule for its gradient. An op of any dialect may have it,
    and `spool-differentiate` attaches it to those of Spool and of upstream.
  }];
  let methods = [
    InterfaceMethod<"Builds the cotangents of the op's operands from those of its results. Reports why if it cannot.",
      "::llvm::LogicalResult", "differentiate",
      (ins "::spool::Backward &":$backward)>];
}

// Pieces of `extraClassDeclaration` for the ops that differ from the defaults.
defvar MovesRows = [{
  ValueForm getValueForm() { return ValueForm::Rows; }
}];
defvar MovesJoined = [{
  ValueForm getValueForm() { return ValueForm::Joined; }
}];
defvar HasShapeAttribute = [{
  MixedShape getDeclaredShape() {
    return detail::toMixedShape(getElementShapeAttr());
  }
}];
defvar HasShapeOperands = [{
  MixedShape getDeclaredShape() {
    return detail::toMixedShape(getHasShape(), getShape());
  }
}];
class ChangesLength<string change> {
  string by = "::std::optional<int64_t> getLengthChange() { return " # change # "; }\n";
}

#endif // SPOOL_DIALECT_IR_SPOOLINTERFACES_TD
