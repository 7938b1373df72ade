//===- RuntimeOps.td - The runtime's ABI as ops ------------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_RUNTIME_RUNTIMEOPS_TD
#define SPOOL_DIALECT_RUNTIME_RUNTIMEOPS_TD

include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Runtime_Dialect : Dialect {
  let name = "spool_rt";
  let cppNamespace = "::spool::rt";
  let summary = "Internal: calls to Spool's runtime and uses of its objects";
  let description = [{
    Exists only between the passes of a pipeline, and may change in any
    release. It mirrors `spool/Runtime/ABI.h`.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Runtime_RefType : TypeDef<Runtime_Dialect, "Ref"> {
  let mnemonic = "ref";
  let summary = "reference-counted tensor or container, or null";
}

def Runtime_PointerType : TypeDef<Runtime_Dialect, "Pointer"> {
  let mnemonic = "pointer";
  let summary = "shape or string that a call borrows";
}

def Runtime_Counted : AnyTypeOf<[Runtime_RefType, AnyMemRef]>;

def Runtime_SlotAccess : I32EnumAttr<"SlotAccess", "use of one slot", [
    I32EnumAttrCase<"ArrayRead", 0>, I32EnumAttrCase<"ArrayWrite", 1>,
    I32EnumAttrCase<"ArrayAdd", 2>, I32EnumAttrCase<"StackPush", 3>,
    I32EnumAttrCase<"StackPop", 4>, I32EnumAttrCase<"ListGet", 5>,
    I32EnumAttrCase<"ListSet", 6>, I32EnumAttrCase<"ListAdd", 7>,
    I32EnumAttrCase<"ListPush", 8>, I32EnumAttrCase<"ListPop", 9>]> {
  let cppNamespace = "::spool::rt";
}

class Runtime_Op<string mnemonic, list<Trait> traits = []>
    : Op<Runtime_Dialect, mnemonic, traits>;

def Runtime_CallOp : Runtime_Op<"call"> {
  let summary = "Call a runtime function that can fail";
  let description = [{
    Passes the context, the node's name and `arguments`, and ends the call if
    the function fails. `spool/Runtime/Functions.def` gives each function's
    types and effect.
  }];
  let arguments = (ins StrAttr:$function,
    Variadic<AnyTypeOf<[Index, Runtime_RefType, Runtime_PointerType]>>:$arguments);
  let results = (outs Variadic<AnyTypeOf<[Index, Runtime_RefType]>>:$results);
  let assemblyFormat = [{
    $function `` `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)
  }];
  let builders = [OpBuilder<(ins "mlir::TypeRange":$types, "Function":$callee,
                                 "mlir::ValueRange":$arguments), [{
    build($_builder, $_state, types, spool::rt::getName(callee), arguments);
  }]>];
  let extraClassDeclaration = [{
    Function getCallee();
    Effect getEffect();
  }];
  let hasVerifier = 1;
}

def Runtime_RoutineOp : Runtime_Op<"routine"> {
  let summary = "Call a routine";
  let description = [{
    Like `call`, for a function of `spool/Runtime/Routines.def`. Those take
    their inputs and outputs as two arrays.
  }];
  let arguments = (ins StrAttr:$function, Variadic<Runtime_RefType>:$inputs);
  let results = (outs Variadic<Runtime_RefType>:$outputs);
  let assemblyFormat = [{
    $function `` `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)
  }];
}

def Runtime_SlotOp : Runtime_Op<"slot"> {
  let summary = "Find the memory of one slot";
  let description = [{
    Tries the slab in line, and else calls the runtime's `Slot` function with
    `arguments`. The view is valid until the next op on the container. An
    access that updates a list consumes it and gives the new one.
  }];
  let arguments = (ins Runtime_SlotAccess:$access, Runtime_RefType:$container,
    Variadic<AnyTypeOf<[Index, Runtime_PointerType]>>:$arguments);
  let results = (outs AnyStaticShapeMemRef:$view,
                      Optional<Runtime_RefType>:$updated);
  let assemblyFormat =
    "$access operands attr-dict `:` functional-type(operands, results)";
}

def Runtime_ShapeOp : Runtime_Op<"shape", [Pure]> {
  let summary = "Lay out a partly known shape for a call";
  let description = [{ `words` are the rank, or -1, and then the dimensions. }];
  let arguments = (ins Variadic<Index>:$words);
  let results = (outs Runtime_PointerType:$result);
  // Without a keyword, no words would be followed by the next op's result.
  let assemblyFormat = "($words^) : (`none`)? attr-dict";
}

def Runtime_StringOp : Runtime_Op<"string", [Pure]> {
  let summary = "Lay out a string for a call";
  let description = [{ Gives the address of `value`, ended by a zero byte. }];
  let arguments = (ins StrAttr:$value);
  let results = (outs Runtime_PointerType:$result);
  let assemblyFormat = "$value attr-dict";
}

def Runtime_NullOp : Runtime_Op<"null", [Pure]> {
  let summary = "Refer to nothing";
  let description = [{ Stands for an absent argument or a dead value. }];
  let results = (outs Runtime_RefType:$result);
  let assemblyFormat = "attr-dict";
}

def Runtime_FieldOp : Runtime_Op<"field", [MemoryEffects<[MemRead]>]> {
  let summary = "Read a 64-bit field of an object";
  let description = [{ Reads word number `word`: a size, rank or dimension. }];
  let arguments = (ins Runtime_RefType:$object, Index:$word);
  let results = (outs Index:$result);
  let assemblyFormat = "$object `[` $word `]` attr-dict";
}

def Runtime_WrapOp : Runtime_Op<"wrap"> {
  let summary = "Make a runtime tensor that shares a buffer";
  let description = [{
    `kept` says that the tensor may be read after later ops have run, so that
    the buffer must not change again.
  }];
  let arguments = (ins AnyMemRef:$buffer, UnitAttr:$kept);
  let results = (outs Runtime_RefType:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer)";
}

def Runtime_ViewOp : Runtime_Op<"view", [MemoryEffects<[MemRead]>]> {
  let summary = "See a runtime tensor as a buffer";
  let description = [{
    The tensor must be known to have the result's shape. Only a variable's is
    `writable`, and no other tensor shows its memory.
  }];
  let arguments = (ins Runtime_RefType:$tensor, UnitAttr:$writable);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$tensor attr-dict `:` type($result)";
}

def Runtime_UnownedOp : Runtime_Op<"unowned",
    [Pure, AllTypesMatch<["buffer", "result"]>]> {
  let summary = "Mark a buffer as having no reference count";
  let description = [{ Lets a constant go where a counted buffer could. }];
  let arguments = (ins AnyMemRef:$buffer);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer)";
}

def Runtime_RetainOp : Runtime_Op<"retain"> {
  let summary = "Add a reference";
  let description = [{ Does nothing for null or an unowned buffer. }];
  let arguments = (ins Runtime_Counted:$object);
  let assemblyFormat = "$object attr-dict `:` type($object)";
}

def Runtime_ReleaseOp : Runtime_Op<"release"> {
  let summary = "Drop a reference";
  let description = [{ Frees the object with its last reference. }];
  let arguments = (ins Runtime_Counted:$object);
  let assemblyFormat = "$object attr-dict `:` type($object)";
}

def Runtime_RunningOp : Runtime_Op<"running"> {
  let summary = "Say whether the call has not been cancelled";
  let description = [{ Reads the context's flag, which any thread may set. }];
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Runtime_FlatOp : Runtime_Op<"flat", [Pure]> {
  let summary = "Address a buffer by offsets from its first element";
  let description = [{
    The result has no meaningful size. Booleans are seen as bytes, since a
    vector of `i1` would be loaded as bits.
  }];
  let arguments = (ins AnyStridedMemRef:$buffer);
  let results = (outs MemRefRankOf<[AnyType], [1]>:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `to` type($result)";
}

def Runtime_TakeOverOp : Runtime_Op<"take_over",
    [Pure, AllTypesMatch<["successor", "result"]>,
     DeclareOpInterfaceMethods<BufferizableOpInterface,
       ["bufferize", "bufferizesToMemoryRead", "bufferizesToMemoryWrite",
        "getAliasingValues", "getBufferType", "mustBufferizeInPlace"]>]> {
  let summary = "Let one tensor take the place of another";
  let description = [{
    Gives `successor`, which bufferization then takes for a later version of
    `old`. A loop that carried `old` can so go on with another buffer, where it
    would otherwise copy on each step.
  }];
  let arguments = (ins AnyRankedTensor:$old, AnyRankedTensor:$successor);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = 
    "$old `by` $successor attr-dict `:` type($old) `,` type($result)";
}

def Runtime_ParallelOp : Runtime_Op<"parallel"> {
  let summary = "Share a range among threads";
  let description = [{
    Runs the body on parts `[begin, end)` of `[0, count)`, or on all of it at
    once unless `threaded` holds. The body neither fails nor allocates.
  }];
  let arguments = (ins Index:$count, I1:$threaded);
  let regions = (region MinSizedRegion<1>:$body);
  let assemblyFormat = "$count `if` $threaded $body attr-dict";
}

def Runtime_DoneOp : Runtime_Op<"done",
    [Pure, Terminator, HasParent<"ParallelOp">]> {
  let summary = "End one part of a parallel range";
  let description = [{ The terminator of `spool_rt.parallel`. }];
  let assemblyFormat = "attr-dict";
}

def Runtime_PropagateOp : Runtime_Op<"propagate"> {
  let summary = "Return a status unless it is zero";
  let description = [{ Becomes a branch once all else is in the LLVM dialect. }];
  let arguments = (ins I32:$status);
  let assemblyFormat = "$status attr-dict";
}

#endif // SPOOL_DIALECT_RUNTIME_RUNTIMEOPS_TD
