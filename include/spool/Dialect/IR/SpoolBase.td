//===- SpoolBase.td - The Spool dialect and its types ------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_SPOOLBASE_TD
#define SPOOL_DIALECT_IR_SPOOLBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Spool_Dialect : Dialect {
  let name = "spool";
  let cppNamespace = "::spool";
  let summary = "Tensor arrays, stacks and lists, and their gradient ops";
  let description = [{
    The dialect holds what upstream MLIR lacks for loops over tensors.
    Arithmetic is `linalg`, `tensor` and `arith`; loops and branches are `scf`.

    Answers and errors are those of TensorFlow's CPU kernels. Rules marked C
    are verified. Rules marked R are checked at run time, where a failure ends
    the call with the code `InvalidArgument` unless another is given, and names
    the op's location.

    Ops take effect in program order, so there is no counterpart to
    TensorFlow's flow value. Elements are `i1`, signless integers of 8 to 64
    bits, `f16`, `bf16`, `f32`, `f64`, `complex<f32>` or `complex<f64>`. In a
    shape attribute or operand, -1 is an unknown dimension; a shape that is
    left out has unknown rank.

    `canonicalize` works out lengths through updates and loops, gives a read the
    value that was written to its slot, and erases what nothing observes. It
    keeps every error: an op that may fail stays, even if its result is known.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

class Spool_Op<string mnemonic, list<Trait> traits = []>
    : Op<Spool_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class Spool_ContainerType<string name, string typeMnemonic>
    : TypeDef<Spool_Dialect, name> {
  let mnemonic = typeMnemonic;
  let parameters = (ins "::mlir::Type":$itemType);
  let builders = [TypeBuilderWithInferredContext<(ins "::mlir::Type":$itemType),
    "return $_get(itemType.getContext(), itemType);">];
  let assemblyFormat = "`<` $itemType `>`";
  let genVerifyDecl = 1;
}

def Spool_ArrayType : Spool_ContainerType<"Array", "array"> {
  let summary = "handle to a TensorArray";
  let description = [{
    A mutable sequence of slots, each written once, as in
    `!spool.array<tensor<?x4xf32>>`. The tensor type bounds what the slots
    hold: storing anything else fails. It does not shape the zeros of an
    unwritten slot; `element_shape` does.
  }];
}

def Spool_StackType : Spool_ContainerType<"Stack", "stack"> {
  let summary = "handle to a stack";
  let description = [{
    A mutable last-in, first-out sequence of tensors, lists or arrays, as in
    `!spool.stack<tensor<*xf32>>`.
  }];
}

def Spool_ListType : Spool_ContainerType<"List", "list"> {
  let summary = "TensorList value";
  let description = [{
    An immutable sequence of tensors or lists, as in
    `!spool.list<tensor<4xf32>>`. An update gives a new list, which takes over
    the old one's storage when nothing else uses that. The item type bounds
    what the slots hold.
  }];
}

def Spool_Element : Type<CPred<"::spool::isElementType($_self)">,
                         "bool, integer, float or complex">;
def Spool_Tensor : TensorOf<[Spool_Element]>;
def Spool_RankedTensor : RankedTensorOf<[Spool_Element]>;
def Spool_Item : AnyTypeOf<[Spool_Tensor, Spool_ListType]>;
def Spool_StackItem
    : AnyTypeOf<[Spool_Tensor, Spool_ListType, Spool_ArrayType]>;
def Spool_Indices : 1DTensorOf<[I32]>;
def Spool_Lengths : 1DTensorOf<[I64]>;

//===----------------------------------------------------------------------===//
// Attributes and effects
//===----------------------------------------------------------------------===//

def Spool_ErrorCode : I32EnumAttr<"ErrorCode", "TensorFlow error code", [
    I32EnumAttrCase<"Cancelled", 1>,
    I32EnumAttrCase<"Unknown", 2>,
    I32EnumAttrCase<"InvalidArgument", 3>,
    I32EnumAttrCase<"DeadlineExceeded", 4>,
    I32EnumAttrCase<"NotFound", 5>,
    I32EnumAttrCase<"AlreadyExists", 6>,
    I32EnumAttrCase<"PermissionDenied", 7>,
    I32EnumAttrCase<"ResourceExhausted", 8>,
    I32EnumAttrCase<"FailedPrecondition", 9>,
    I32EnumAttrCase<"Aborted", 10>,
    I32EnumAttrCase<"OutOfRange", 11>,
    I32EnumAttrCase<"Unimplemented", 12>,
    I32EnumAttrCase<"Internal", 13>,
    I32EnumAttrCase<"Unavailable", 14>,
    I32EnumAttrCase<"DataLoss", 15>,
    I32EnumAttrCase<"Unauthenticated", 16>]> {
  let cppNamespace = "::spool";
}

def Spool_DataFormat : I32EnumAttr<"DataFormat", "place of the channel", [
    I32EnumAttrCase<"NHWC", 0>, I32EnumAttrCase<"NCHW", 1>]> {
  let cppNamespace = "::spool";
}

def Spool_ShapeAttr : ConfinedAttr<DenseI64ArrayAttr, [AttrConstraint<
  CPred<"::llvm::all_of(::llvm::cast<::mlir::DenseI64ArrayAttr>($_self)"
        ".asArrayRef(), [](int64_t size) { return size >= -1; })">,
  "whose values are -1 or more">]>;

// An op that can fail writes the call's status, which keeps it alive, in
// order, and inside the loop or branch that guards it.
def Spool_Status : Resource<"::spool::StatusResource">;
def Spool_MayFail : MemoryEffects<[MemWrite<Spool_Status>]>;

#endif // SPOOL_DIALECT_IR_SPOOLBASE_TD
